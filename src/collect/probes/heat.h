// heat.h: what the samples say of each function. That chooses the probes of a large module, and stands in for
// the calls that they did not see.
#pragma once

#include "follow/modules.h"

struct function_heat {
	double samples, seconds; // with it on the stack
	uint64_t last_sample;    // so that recursion counts once
};

struct module_heat {
	struct module *module;
	double seconds;
	VEC(const struct symbol *) warm; // in the order in which they proved to be, so roughly hottest first
	uint64_t last_sample;
};

// Zero-initialised it is empty.
struct heat {
	struct map functions; // by symbol
	struct map modules;
	double seconds;
	uint64_t serial;
};

// The frames that follow are of a new sample.
void heat_begin_sample(struct heat *heat, double seconds);
// False if the function was in this sample already.
bool heat_add(struct heat *heat, struct module *module, const struct symbol *symbol, double seconds);
// All zero if it has no samples.
struct function_heat heat_of(const struct heat *heat, const struct symbol *symbol);
void drop_heat(struct heat *heat);
