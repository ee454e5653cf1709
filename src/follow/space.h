// space.h: an address space with an agent in it, from an exec or a fork to an exec or an exit, and the
// patches in it.
//
// Its users say which patches they want, and space_commit() makes all the changes in one stop.
#pragma once

#include "follow/planner.h"
#include "patch/area.h"
#include "patch/freeze.h"

struct patch_state {
	uint16_t users;
	bool is_in, is_listed;
	bool is_erased; // with its island, for good
};

// A module in one space. When it is loaded again it gets its old slots back.
struct placement {
	struct planned_module *planned;
	uint32_t index;     // among the space's
	struct place place; // no area until it has a patch; no slots until `has_slots`
	bool is_loaded, was_unloaded, has_slots;
	bool is_from_start; // it got its probes before any of its code ran, or the recording began
	bool is_unrun;      // a thread waits for it to be patched, and no other can reach its code yet
	bool is_closed;     // the program changes its code, or it can have no area: no patch goes in

	// Private.
	uint32_t listing; // in the agent's table, plus one
	uint32_t written; // trampolines
	VEC(struct patch_state) patches;
};

struct change {
	struct placement *placement;
	uint32_t patch;
};

struct space {
	uint32_t id;
	pid_t pid, inner_pid;   // the second as the process knows itself
	struct space *previous; // of the same process, while it is remembered
	int memory;             // /proc/PID/mem; -1 once it has ended
	int pidfd;              // see silent_exit.h
	uint64_t agent;
	const struct agent_image *agent_image;
	double started;    // on the run's clock
	double leaving_at; // when it said that it would exit or exec, or 0
	double left_alone_until;
	double observer_cost;    // see follower_set_observer()
	const char *retired_for; // why it has no probes any more, or NULL
	bool is_sandboxed;
	bool is_attached;    // tare did not start it
	bool was_unfollowed; // it ran for a while before tare took it in
	bool is_closed;      // it can no longer be stopped safely
	bool keeps_hooks;    // the unwinder's, so that an exception can leave an intercepted call
	VEC(struct placement *) placements;
	uint32_t slots;
	void *probing; // the client's

	// Private.
	struct map by_address; // placements, by where their images start
	VEC(struct placement *) listed;
	VEC(struct placement *) unrun;
	VEC(struct change) changes;
	uint64_t revision, cave;
	uint64_t aloof_bytes; // see area_aloof_hint()
	double attaching_s;   // for which its running threads were stopped before the recording began
	bool parks_threads, is_bare, is_counted;
	struct storm {
		uint32_t forks; // that it had missed
		double since;
	} storm;
	uint32_t scanned_loads; // how many it had missed when its mappings were last read
};

#define STATE_ADDRESS(space, field) ((space)->agent + AGENT_STATE_AT + offsetof(struct agent_state, field))

// Sets a field of the agent's state.
#define space_tell(space, field, value)                                                                      \
	remote_write((space)->memory, STATE_ADDRESS(space, field),                                           \
		     &(__typeof__(((struct agent_state *)0)->field)){ value },                               \
		     sizeof(((struct agent_state *)0)->field))

// The placement of a module with this bias, and whether it is new.
struct placement *space_add(struct space *space, struct planned_module *planned, uint64_t bias, bool *is_new);
// The first of that module that is loaded, or NULL.
struct placement *space_find(const struct space *space, const struct module *module);
// The one whose image holds the address, or NULL.
struct placement *space_at(const struct space *space, uint64_t address);
// The one that has a probe in this slot, and its index there; or NULL.
struct placement *space_with_slot(const struct space *space, uint32_t slot, uint32_t *probe);
// The module is about to be unmapped, and so is its area.
void space_unload(struct space *space, struct placement *placement);
// Gives a forked child its parent's placements, as far as it has them.
void space_inherit(struct space *child, const struct space *parent);
bool space_is_gone(const struct space *space);
void space_free(struct space *space);

// Gives a PLANNED module its slots, and wants its hooks. False if the process has no more room.
bool space_prepare(struct space *space, struct placement *placement);
// A patch is wanted while it has users: `more` is 1 or -1.
void space_want(struct space *space, struct placement *placement, uint32_t patch, int more);
void space_want_only_hooks(struct space *space, struct placement *placement);
bool placement_has(const struct placement *placement, uint32_t patch);

static inline bool space_has_changes(const struct space *space)
{
	return space->changes.count;
}

struct commit {
	pid_t only;  // if not 0, the thread that waits for the unrun placements: only they are changed
	size_t most; // changes, from the first on; 0 for all
	// These may be NULL. The first is called once the changes are made, while the threads stand still.
	void (*meanwhile)(void *context);
	void (*on_failure)(void *context, struct placement *placement, uint32_t patch, const char *reason);
	void *context;
};

// If it fails, nothing has changed and all is still to do. So is a patch that did not go in.
struct error *space_commit(struct space *space, const struct commit *commit, struct stop *stop);
// Lists the changes of hooks before the rest, and gives their number.
size_t space_put_hooks_first(struct space *space);
// These two do ahead of a commit what would make its stop long. The first maps areas for the modules that are
// to get patches; `frozen` may be NULL. The second writes their trampolines, and stops nobody.
void space_map_areas(struct space *space, struct frozen *frozen, struct stop *stop);
void space_fill_areas(struct space *space);

// Restores the bytes of at most so many probes. With none left, it does the same for the hooks, leaves the
// agent idle for a later attachment, and sets `is_parked`.
struct error *space_park_some(struct space *space, size_t most, bool *is_parked);
// All at once, where the only thread waits for tare. Fails if a signal handler would return to tare's code.
struct error *space_evict(struct space *space);
