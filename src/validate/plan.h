// plan.h: how many runs an experiment makes, and in what order. Pure: numbers in, numbers out.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "validate/judge.h"

enum { PILOT_BLOCKS = 6, USUAL_BLOCKS = 11, MOST_BLOCKS = 200 };

// How many blocks to run in all, decided once from the pilot's judgements. Deciding again after each block
// would stop at the first lucky result. `affordable` is how many there is time for.
size_t plan_blocks(const struct judgement *pilot, size_t count, size_t affordable);

// Fills `order` with 0 to count - 1, shuffled.
void plan_order(size_t *order, size_t count, uint64_t *random);

// Whether these of the events can be counted at once.
typedef bool fit_test(void *context, const size_t *events, size_t count);
// Gives each event the first pass that it fits in, from 0, and returns how many passes that takes.
size_t plan_passes(size_t events, fit_test *fit, void *context, size_t *passes);
