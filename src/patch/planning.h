// planning.h: works out a module's plan, and adds to it later.
#pragma once

#include "patch/plan.h"

struct plan_order {
	bool *is_wanted; // by symbol, or NULL for none. The plan takes it over.
	bool times;
	bool is_whole; // plan every wanted probe now; else each when it is asked for
	struct scan_order scan;
	intercepts_t intercepts; // The plan takes them over.
};

void plan_module(struct plan *plan, struct image *image, struct plan_order order);
// The index of a function's probe, which is planned now if need be. NO_INDEX if it is not wanted or refused.
uint32_t plan_probe(struct plan *plan, const struct symbol *symbol);
// The index of a patch that sees calls return to `address`, or NO_INDEX if there can be none.
uint32_t plan_return_point(struct plan *plan, uint64_t address);
