// results.h: an experiment's raw values and verdicts, as rows of a profile.
#pragma once

#include "validate/experiment.h"

// Returns whether a counter is perturbed.
bool results_store(const struct experiment *experiment, struct profile *profile, int64_t run);
