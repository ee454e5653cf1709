#include "base/ticks.h"

#include "base/clock.h"

// The closest of a few pairs of readings: tare may be preempted between two.
static void read_both_clocks(uint64_t *ticks, double *time)
{
	uint64_t narrowest = UINT64_MAX;
	for (int i = 0; i < 3; i++) {
		uint64_t before = ticks_now();
		double now = clock_now();
		uint64_t width = ticks_now() - before;
		if (width < narrowest) {
			narrowest = width;
			*ticks = before + width / 2;
			*time = now;
		}
	}
}

void tick_clock_start(struct tick_clock *clock)
{
	read_both_clocks(&clock->first_ticks, &clock->first_time);
}

void tick_clock_refine(struct tick_clock *clock)
{
	uint64_t ticks = 0;
	double time = 0;
	read_both_clocks(&ticks, &time);
	clock->seconds_per_tick = (time - clock->first_time) / (double)(ticks - clock->first_ticks);
}
