// pacing.h: spaces out a recurring job so that it takes no more than a share of a core.
#pragma once

#include <math.h>

// Zeroed, the job is due at once.
struct pacing {
	double due, last_cost_s;
};

// One slow turn, such as the first to meet new code, says little of the next.
static inline void pacing_after(struct pacing *pacing, double now, double cost_s, double share)
{
	pacing->due = now + fmin(cost_s, pacing->last_cost_s) / share;
	pacing->last_cost_s = cost_s;
}
