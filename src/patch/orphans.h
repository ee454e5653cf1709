// orphans.h: takes out the patches of a tare that was killed, whose plans went with it.
//
// Every patch is a jump or a call into its module's area, or a short jump to one. So they can be found in the
// code itself.
#pragma once

#include "binary/image.h"
#include "patch/freeze.h"
#include "wire/agent.h"

struct orphan {
	uint64_t address, size;
	const uint8_t *original; // in the image
	bool is_island;          // a short jump leads to it
};

typedef VEC(struct orphan) orphans_t;

// The process may be running.
struct error *orphans_find(int memory, const struct agent_module *module, const struct image *image,
			   uint64_t bias, orphans_t *orphans);
struct error *orphans_remove(const orphans_t *orphans, struct frozen *frozen);
