// states.h: the probes of one address space: what each is to do, and the patches that this takes.
//
// A probe of a module that was placed whole has no state until it is first called, and is timed till then.
// Changes take effect at the space's next commit, with states_publish() inside it.
#pragma once

#include "collect/probes/heat.h"
#include "follow/follower.h"
#include "govern/control.h"
#include "govern/estimate.h"
#include "govern/phases.h"
#include "govern/progress.h"

struct probe_state {
	uint32_t slot, probe;
	struct placement *placement;
	struct demand demand;
	bool counts, times;  // its entry is wanted; its exits and return points are
	bool is_partial;     // it has missed calls that nothing estimates
	const char *stopped; // why it is out for good, or NULL
	uint8_t failures;    // to put it in, in a row
	VEC(struct change) return_points;

	// For accounts.h.
	uint64_t beat_calls, beat_peak; // on all threads, and on the busiest
	uint64_t calls_of_ended;        // threads
	struct range missed_given;      // to those

	// For windows.h.
	bool in_cycle, is_estimated;
	double recent_calls, cpu_rate; // lately, and for each second of CPU time
	double concentration;          // the busiest thread's share of the calls
	uint64_t calls_at_edge;
	double pilot_rate; // in a window of its own since the last full one, or 0
	struct reference reference;
	struct phase_sign sign;
	struct call_estimate estimate;

	struct probed_heat heat;

	const char *logged_level;
	uint8_t logged_stride;
};

struct states {
	struct space *space;
	VEC(struct probe_state *) list;
	VEC(struct probe_state *) estimated; // every account lists these: missed calls need a thread to go to
	struct map refused_points;           // by address
	bool is_armed;                       // --delay has passed

	// Private.
	VEC(struct probe_state *) by_slot;
	VEC(uint8_t) strides;
	size_t unpublished_from, unpublished_to;
};

// NULL if no probe has the slot.
struct probe_state *states_at(struct states *states, uint32_t slot);
// NULL if the function has no state.
struct probe_state *states_find(const struct states *states, const struct placement *placement,
				const struct symbol *symbol);
// Wants all the patches of a module that is placed whole.
void states_place(struct states *states, struct placement *placement);
// Wants the patches that its `demand.stride` and this take.
void states_set(struct states *states, struct probe_state *state, bool counts);
// Tells the agent the strides.
void states_publish(struct states *states);

// Gives up the patches in a range of addresses. With a reason it is for good, and each probe gets a state.
void states_withdraw(struct states *states, struct address_range range, const char *reason);
void states_unload(struct states *states, const struct placement *placement);
// Wants a patch where the probe's function is about to return. False if there can be none.
bool states_add_return_point(struct states *states, struct probe_state *state, uint64_t address);
// After the commit: tells the agent whether it is there.
void states_confirm_return_point(struct states *states, struct probe_state *state, uint32_t slot,
				 uint64_t address, bool was_added);
// Calls that return there are no longer timed.
void states_refuse_return_point(struct states *states, uint64_t address);
// Those of a forked child, whose space has its parent's patches.
void states_inherit(struct states *child, const struct states *parent);
void drop_states(struct states *states);

static inline const struct probe *probe_of(const struct probe_state *state)
{
	return &state->placement->planned->plan.probes.items[state->probe];
}

static inline bool state_is_in(const struct probe_state *state)
{
	return placement_has(state->placement, probe_of(state)->entry);
}
