#include "validate/plan.h"

#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/scope.h"

size_t plan_blocks(const struct judgement *pilot, size_t count, size_t affordable)
{
	double blocks = USUAL_BLOCKS;
	for (const struct judgement *cell = pilot; cell < pilot + count; cell++) {
		// A counter that is many times its baseline may be as noisy as it likes.
		double beyond = fmax(cell->low - cell->baseline, cell->baseline - cell->high);
		if (cell->verdict != VERDICT_PERTURBED || beyond < 4 * cell->tolerance)
			blocks = fmax(blocks, cell->blocks_wanted);
	}
	return (size_t)fmin(blocks, fmin(MOST_BLOCKS, (double)affordable));
}

void plan_order(size_t *order, size_t count, uint64_t *random)
{
	for (size_t i = 0; i < count; i++) {
		size_t other = random_next(random) % (i + 1);
		order[i] = i;
		order[i] = order[other];
		order[other] = i;
	}
}

size_t plan_passes(size_t events, fit_test *fit, void *context, size_t *passes)
{
	scoped(mem) size_t *together = ecalloc(events + 1, sizeof(*together));
	size_t used = 0;
	for (size_t event = 0; event < events; event++) {
		size_t pass = 0;
		for (; pass < used; pass++) {
			size_t count = 0;
			for (size_t earlier = 0; earlier < event; earlier++)
				if (passes[earlier] == pass)
					together[count++] = earlier;
			together[count++] = event;
			if (fit(context, together, count))
				break;
		}
		passes[event] = pass;
		used += pass == used;
	}
	return used;
}
