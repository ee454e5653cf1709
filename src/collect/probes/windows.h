// windows.h: switches a process's hottest probes in for a moment and out again, all together. That estimates
// the calls that they miss, and measures what they cost.
//
// Rates are by the process's CPU time, which is read while it stands still. So they hold when it sleeps, or
// shares its cores.
#pragma once

#include "collect/probes/accounts.h"
#include "collect/probes/pilot.h"
#include "govern/slowdown.h"

// Start with the first five fields.
struct windows {
	struct follower *follower;
	struct accounts *accounts;
	const struct probe_costs *costs;
	void (*find_threads)(void *context); // gives accounts to new ones
	void *context;

	struct schedule schedule; // its owner's to set
	struct credit credit;     // likewise: what each thread may use between two beats, in a gap
	struct slowdown slowdown;
	VEC(struct probe_state *) members;
	bool is_open;

	// Private.
	double edge_at, edge_cpu_s;              // when it last opened or closed
	double gap_cpu_s, last_cpu_s, last_load; // of the last gap, and of the last window
	double not_before, jitter, busy_share;
	double began_at;
	double top_rate; // of any member, in any window
	struct phases phases;
	struct piloting piloting;
	bool is_pilots; // the open window
	uint64_t random;
};

// A probe that has been in, making `rate` calls a second of CPU time; or one that has never been, with NAN.
// The first kind goes out at windows_close(), which should follow.
void windows_admit(struct windows *windows, struct probe_state *state, double rate);
// Ends the open window, if any, and makes all the changes that wait.
void windows_close(struct windows *windows);
// Ends the gaps of the members that leave, or with NULL of all, at the process's CPU time `cpu_s`.
void windows_dismiss(struct windows *windows,
		     bool (*leaves)(const struct probe_state *state, const void *context),
		     const void *context, double cpu_s);
// Call it at each beat, with the CPU time since the last, while the states have that beat's calls.
void windows_watch_phases(struct windows *windows, double beat_s);
// Renews each thread's credit. An open window's calls come on top.
void windows_grant_credit(struct windows *windows);
// On the run's clock; INFINITY if there is nothing to do.
double windows_due(const struct windows *windows);
void windows_toggle(struct windows *windows);
// A forked child's, which starts in a gap.
void windows_inherit(struct windows *child, const struct windows *parent);
void drop_windows(struct windows *windows);
