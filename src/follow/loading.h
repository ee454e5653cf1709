// loading.h: finds a space's modules, and decides which are worth waiting for.
#pragma once

#include "follow/follower.h"

// The module's placement, ready for patches; or NULL if it is not loaded there, or is still to be planned.
// That begins here if the budget has room, or lacks no more than `credit_s`.
struct placement *follower_prepare(struct follower *follower, struct space *space, struct module *module,
				   double credit_s);
// Looks for libraries that were loaded without a word.
void follower_rescan(struct follower *follower, struct space *space);

// The rest is for follow/ only.

// The module in a file that tare can open by this path, or NULL.
struct module *loading_open(struct follower *follower, pid_t pid, const char *path);
// Starts to plan a module that is about to run, if the program should wait for that. Gives whether it should.
bool loading_plan(struct follower *follower, struct module *module, bool is_program);
// Whether the program has neither a loader nor a C library to hook, and is too large to wait for.
bool loading_is_put_off(struct follower *follower, struct module *program);

// Each adds modules that have yet to run, and starts to plan those that the program should wait for.
void loading_add_all(struct follower *follower, struct space *space, pid_t tid);
void loading_add_library(struct follower *follower, struct space *space, pid_t tid, uint64_t address,
			 uint64_t offset, int file);
// Whether their plans are done.
bool loading_is_ready(const struct space *space);
// Patches them: with the thread `tid` waiting.
void loading_finish(struct follower *follower, struct space *space, pid_t tid);

// Starts the plans that a running process needs before it is stopped. Gives whether they are done.
bool loading_foresee(struct follower *follower, pid_t pid, const struct mappings *mappings,
		     bool wants_probes);
// Whether any code but the C library's may call brk() or sbrk().
bool loading_may_move_break(struct follower *follower, pid_t pid, const struct mappings *mappings);
// Adds modules that have been running, and wants the hooks of those that have a plan. If the agent has just
// come, it wants the probes that are to be there from the start too.
void loading_add_running(struct follower *follower, struct space *space, const struct mappings *mappings);
// The process has run these without an agent.
void loading_note_unprobed(struct follower *follower, pid_t pid, const struct mappings *mappings);
