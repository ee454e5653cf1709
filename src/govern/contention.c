#include "govern/contention.h"

#include <math.h>

#define MEMORY_S 0.2

struct range contention_observe(struct contention *contention, struct machine_beat beat,
				struct concurrency *concurrency)
{
	struct machine_beat *recent = &contention->recent;
	double kept = exp(-beat.span / MEMORY_S);
	*recent =
		(struct machine_beat){ kept * recent->span + beat.span, kept * recent->program + beat.program,
				       kept * recent->own + beat.own, kept * recent->unused + beat.unused,
				       kept * recent->waited + beat.waited };
	if (recent->span <= 0)
		return exactly(0);
	// With part of a core to spare, tare finds it free that part of the time. Even with more, the
	// scheduler may put tare on the program's.
	double spare = (recent->unused + recent->own) / recent->span,
	       running = recent->program / recent->span;
	double shared = recent->own > 0 ? recent->waited / recent->own : 0;
	concurrency->busy = fmax(running, 1);
	concurrency->saturation = fmin(fmax(fmax(1 - spare, 0) * fmin(running, 1), shared), 1);
	double lost = beat.own * concurrency->saturation;
	return (struct range){ lost, lost / 2, fmin(2 * lost, beat.own) };
}
