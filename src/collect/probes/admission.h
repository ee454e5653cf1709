// admission.h: gives probes to the modules that the program did not wait for, a few at a time: to the hottest
// functions first or, in a run without samples, to all in turn. Each is tried in a window before it may stay
// in.
#pragma once

#include "collect/probes/heat.h"
#include "collect/probes/windows.h"

// Zero-initialised it has admitted nothing.
struct admission {
	struct map warm, rest; // by module: how many of its functions have been considered
	int admitted;
};

// As many as the budget has room for. `heat` is NULL if there are no samples.
void admission_run(struct admission *admission, struct windows *windows, const struct heat *heat);
void admission_forget(struct admission *admission, const struct module *module);
void drop_admission(struct admission *admission);
