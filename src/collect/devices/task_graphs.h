// task_graphs.h: groups one process's commands into the executions of TornadoVM's task graphs.
//
// Only launches name their task. The rest follows from the order on a thread: an execution uploads what each
// task needs and then the launch's own arguments, launches it, copies results back, and waits for the queue.
#pragma once

#include "advice/advisor.h"
#include "collect/devices/buffers.h"

// Start with the ledger set.
struct task_graphs {
	struct ledger *ledger;
	struct map graphs, tasks, threads;
	uint64_t executions;
	VEC(struct operation) builds; // of kernels that have yet to be launched
};

// From its first upload or launch to the end of its work.
struct execution {
	const char *graph; // from ledger_text(); NULL if there is none
	double start, end;
};

// Takes each command in the order of the calls. Gives the execution that it has ended.
struct execution task_graphs_observe(struct task_graphs *graphs, const struct buffers *buffers,
				     const struct command_record *command, const struct operation *operation,
				     const struct work *work);
// Adds what is new to the profile.
void task_graphs_write(struct task_graphs *graphs);
// Gives all processes' tasks and graphs the totals of their kernels, once the ledger is written.
void task_graphs_total(struct profile *profile);
// Puts a remedy in TornadoVM's terms, if the process uses that.
void task_graphs_advise(const struct task_graphs *graphs, struct finding *finding);
void drop_task_graphs(struct task_graphs *graphs);
