// plan.h: the patches of a module, worked out once from its file for all the processes that load it.
//
// A plan only grows, and within the room that it was given at first. So a trampoline has the same offset in
// every process, and a process is up to date with a plan once it has the last of them.
#pragma once

#include "base/map.h"
#include "patch/intercept.h"
#include "patch/runtime.h"
#include "patch/site.h"

enum patch_kind {
	PATCH_ENTRY, // counts a call, and may start to time it
	PATCH_END,   // sees timed calls end: at a `ret` among its instructions, at a return point, or both
	// These are the module's hooks, which are always in.
	PATCH_UNWINDER,
	PATCH_SYSCALL,
	PATCH_LOADER,
	PATCH_WAKE,
	PATCH_INTERCEPT,
};

#define NO_INDEX UINT32_MAX

struct patch {
	struct site site;
	uint64_t function;   // the start of the one that it lies in
	uint64_t syscall;    // the instruction that it hooks: among those that it moves, or the first after
	uint64_t helper;     // see struct gate_arguments
	uint32_t trampoline; // its offset in an area
	uint32_t probe;      // whose entry or exit it is, or NO_INDEX
	uint32_t intercept;  // the first of a PATCH_INTERCEPT's
	// The entry of an intercepted function is not in its code, but at this offset in the area; else 0.
	uint32_t socket;
	uint8_t kind, hook;
	bool is_return_point;
};

struct probe {
	const struct symbol *symbol;
	const char *untimed; // why it can only be counted, or NULL
	uint32_t entry;      // its patch, which those of its exits follow
	uint32_t exits;
	bool by_return_point; // it has an exit that can take no patch, such as a tail call
};

struct refusal {
	const struct symbol *symbol;
	const char *reason;
};

typedef VEC(struct code_map_entry) code_map_t;

struct plan {
	struct image *image;
	struct code_scan scan;
	enum runtime runtime;
	bool times;      // false if no call may be timed
	bool *is_wanted; // by symbol
	size_t wanted;
	uint32_t *probe_of;        // by symbol: see plan_probe(), plus two; 0 until it is planned
	VEC(struct patch) patches; // the hooks first
	uint32_t hooks;
	VEC(struct probe) probes; // a probe's slot is its index plus the module's first slot
	VEC(struct refusal) refusals;
	intercepts_t intercepts; // by address
	// Patches by address: of return points, after system calls, and of intercepted functions.
	struct map ends, wakes, intercepted;

	code_map_t map;
	uint32_t code_size;
	struct {
		uint32_t probes, code_size, map_count;
	} room;
};

// The index of a function's probe. NO_INDEX if it is not wanted, refused or still to be planned.
uint32_t plan_find_probe(const struct plan *plan, const struct symbol *symbol);
void drop_plan(struct plan *plan);
