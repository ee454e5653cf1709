// heat.h: what the samples say of each function. That chooses the probes of a large module, and stands in for
// the calls that they did not see.
#pragma once

#include <math.h>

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

// The samples of one function in one process, since its probe first went in. Zeroed, that was at the start.
struct probed_heat {
	double since; // on the run's clock
	double seconds;
	double cpu_before_s; // of the process
};

#define NOT_YET_PROBED ((struct probed_heat){ .since = INFINITY })

bool probed_heat_has_begun(const struct probed_heat *heat);
// Only the first call counts.
void probed_heat_begin(struct probed_heat *heat, double now, double cpu_s);
void probed_heat_add(struct probed_heat *heat, double time, double seconds);

// The frames that follow are of a new sample.
void heat_begin_sample(struct heat *heat, double seconds);
// False if the function was in this sample already.
bool heat_add(struct heat *heat, struct module *module, const struct symbol *symbol, double seconds);
// All zero if it has no samples.
struct function_heat heat_of(const struct heat *heat, const struct symbol *symbol);
void drop_heat(struct heat *heat);
