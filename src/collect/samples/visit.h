// visit.h: one stop of one thread for a sample: what it finds, what it costs, and what it stands for.
#pragma once

#include "collect/samples/thread_clock.h"
#include "patch/freeze.h"
#include "unwind/python/reader.h"

#define ON_CORE_PATIENCE_S 80e-6 // a thread that has a core stops within this

enum { VISIT_STACK_SIZE = 32768 };

// What a thread's visits so far leave for the next. Start with zeros.
struct visit_history {
	int tries;                // since its last sample
	double weighed_s;         // of its CPU time
	double used_s, periods_s; // lately, by the time of each sample
	double owed_s;            // by which its samples' weights fall short
};

struct visit {
	pid_t tid;          // 0 unless it is under way
	bool was_displaced; // tare has taken its core, at the moment that it meant to
	double displaced_s; // for so long
	double period, gap; // of the rounds; and since tare last looked whether the thread runs
	bool is_prompt;     // tare is waiting for the stop
	bool runs_python;
	struct address_range deep_stack; // is read to its end, if the thread is on it
	int clocks_fd;
	struct scheduler_clocks before, after; // the request, and the stop

	double looked_until, own_cpu_s; // by then
	long call;                      // the system call that it was in, or -1
	struct sample sample;
	void *stack;
	struct python_stack *python;
};

// While the thread stands still. `python` may be NULL.
void visit_look(struct visit *visit, const struct frozen_thread *thread, struct python_reader *python);
// Just after it has been let go: for how long it was held. `stopping_s` starts as 0, and remembers how long a
// stop takes to come.
double visit_delay(const struct visit *visit, double *stopping_s);
// Whether so many rounds have failed to sample it that a visit at a poor moment is better than none.
bool visit_is_overdue(const struct visit_history *history);
// The CPU time that the sample stands for; 0 if it is no fair one.
double visit_weigh(const struct visit *visit, struct visit_history *history);
void visit_close(struct visit *visit);
