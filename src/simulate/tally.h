// tally.h: adds up what was counted at the sites of images, by function and source line.
#pragma once

#include "simulate/data/figures.h"

struct line_tally {
	struct source_place key;
	uint64_t events[EVENT_COUNT];
};

// Zeroed, it is empty.
struct tally {
	SUMS(struct line_tally) lines;
	data_lines_t data;
};

// Simulation threads may still be counting, unless they follow data; the figures are then a moment old.
void tally_add_image(struct tally *tally, struct locator *locator, const struct model *model,
		     const struct traced_code *code);
void tally_add_lines(struct tally *tally, const struct tally *other);
// Its data too.
void tally_add_tally(struct tally *tally, const struct tally *other);
void tally_totals(const struct tally *tally, uint64_t totals[EVENT_COUNT]);
// Replaces the run's rows by source line.
// `states` are those of the run.
void tally_write(const struct tally *tally, struct locator *locator, const struct model *model,
		 const struct states *states, int64_t run);
void drop_tally(struct tally *tally);
