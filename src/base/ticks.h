// ticks.h: relates the time stamp counter to clock_now(), more closely as the run goes on.
#pragma once

#include <stdint.h>

struct tick_clock {
	uint64_t first_ticks;
	double first_time, seconds_per_tick;
};

void tick_clock_start(struct tick_clock *clock);
void tick_clock_refine(struct tick_clock *clock);

static inline uint64_t ticks_now(void)
{
	return __builtin_ia32_rdtsc();
}

static inline double tick_clock_time(const struct tick_clock *clock, uint64_t ticks)
{
	return clock->first_time + (double)(int64_t)(ticks - clock->first_ticks) * clock->seconds_per_tick;
}
