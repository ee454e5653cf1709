// perf_costs.h: what sampling costs a thread here, measured on tare's own with warm caches. It differs
// tenfold between machines, most of all under a hypervisor. Each takes well under a millisecond, and gives a
// dear guess if it cannot measure.
#pragma once

#include <stdint.h>

#include "govern/sample_rates.h"

double perf_sample_cost(uint32_t stack_size, bool in_kernel);
struct timeslice_costs perf_timeslice_costs(void);
// Of copying so many events to a new thread, and freeing them when it ends.
double perf_birth_cost(size_t events);
