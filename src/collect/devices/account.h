// account.h: enters one process's finished commands into the ledger, and shows them to its advisor.
#pragma once

#include "collect/devices/task_graphs.h"

// What the ids in one channel's records stand for.
struct dictionary {
	VEC(const char *) names; // from ledger_text(), or NULL
	VEC(int64_t) stacks;     // frames' rows
};

// Start with account_init().
struct account {
	struct ledger *ledger;
	enum device_api api;
	pid_t pid;
	struct process *process;
	struct dictionary dictionary;
	struct buffers buffers;
	struct task_graphs graphs;
	struct advisor *advisor;
	struct map devices, queues; // by id
	struct thread *last_thread;
	uint64_t origin_ns;
};

void account_init(struct account *account, struct ledger *ledger, enum device_api api, pid_t pid);
void drop_account(struct account *account);

// NULL if the id is unknown.
const char *account_name(const struct account *account, uint64_t id);
// On the run's clock; NAN for 0, and for a time that cannot be right.
double account_time(const struct account *account, uint64_t ns);
void account_add_device(struct account *account, const struct device_record *record);
// Appends the advice so far.
void account_advise(const struct account *account, findings_t *findings);
// Writes what it keeps itself.
void account_write(struct account *account);
// Commands come in the order of their calls. Gives the work that it counted, if any.
struct work *account_enter(struct account *account, const struct command_record *command);
