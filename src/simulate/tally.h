// tally.h: adds up what was counted at the sites of images, by function and source line.
#pragma once

#include "simulate/locator.h"

struct line_tally {
	struct source_place place;
	uint64_t events[EVENT_COUNT];
};

// Zeroed, it is empty.
struct tally {
	VEC(struct line_tally) lines;
	struct map by_place;
};

// Simulation threads may still be counting; the figures are then a moment old.
void tally_add_image(struct tally *tally, struct locator *locator, const struct model *model,
		     const struct traced_code *code);
void tally_add_tally(struct tally *tally, const struct tally *other);
// Replaces the run's rows, and adds each event to its total.
void tally_write(const struct tally *tally, const struct model *model, struct profile *profile, int64_t run,
		 uint64_t totals[EVENT_COUNT]);
void drop_tally(struct tally *tally);
