// advice.h: rules that turn an object's figures into what to change, and the misses that it would save.
#pragma once

#include "simulate/data/figures.h"

struct piece_of_advice {
	const char *kind;
	char *subject, *evidence, *remedy;
	double saved;
};

// Zeroed but for `saving`, it is ready.
struct adviser {
	const struct saving *saving;
	VEC(struct piece_of_advice) pieces;
};

// For the references of one source line to one object; false if there is nothing to say. `sufficient_bytes`
// is the size of a cache that would keep the object, or 0.
bool advise_on_line(struct adviser *adviser, const char *name, struct source_place place,
		    const struct data_figures *figures, uint64_t sufficient_bytes);
void advise_on_size(struct adviser *adviser, const char *name, const struct data_figures *figures,
		    uint64_t sufficient_bytes);
// An offset that is not known is negative.
void advise_on_false_sharing(struct adviser *adviser, const char *const names[2], const int64_t offsets[2],
			     const struct source_place places[2], double moves);

// Replaces the run's advice.
void adviser_write(const struct adviser *adviser);
void drop_adviser(struct adviser *adviser);
