// plan.h: every patch that a module gets, worked out once from its file for all the processes that load it.
#pragma once

#include "patch/runtime.h"
#include "patch/syscall_sites.h"

enum { MOST_WINDOW_SITES = 4096 };

struct probe {
	const struct symbol *symbol;
	struct site entry;
	const char *untimed; // why it can only be counted, or NULL
	uint16_t window;     // its place in plan->windows plus one, or NO_WINDOW; 0 until someone asks
	uint8_t hook;
	bool counts;    // false if it is there only for its hook
	bool permanent; // its hook must stay
};

#define NO_WINDOW UINT16_MAX

struct window_site {
	struct site site;
	uint32_t probe;
};

struct refusal {
	const struct symbol *symbol;
	const char *reason;
};

struct plan {
	struct image *image;
	struct survey survey;
	enum runtime runtime;
	VEC(struct probe) probes; // by address; a probe's slot is its index plus the module's first slot
	VEC(struct refusal) refusals;
	VEC(struct window_site) windows;
	syscall_sites_t syscalls;
	size_t counting; // probes that count
	bool times;      // false if no call may be timed
};

typedef bool function_filter(void *context, const struct symbol *symbol);

// `wanted` may be NULL, for hooks only.
void plan_module(struct plan *plan, struct image *image, function_filter *wanted, void *context, bool times);
// A site at which the probe can be switched on and off while threads run, or NULL. It may be the entry
// itself.
const struct site *plan_window_site(struct plan *plan, uint32_t index);
void drop_plan(struct plan *plan);
