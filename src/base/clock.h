// clock.h: tare's one clock is CLOCK_MONOTONIC, in seconds.
#pragma once

#include <time.h>

// 0 if the clock is gone, as a dead process's is.
static inline double clock_seconds(clockid_t clock)
{
	struct timespec time = { 0 };
	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static inline double clock_now(void)
{
	return clock_seconds(CLOCK_MONOTONIC);
}

// Of the calling thread.
static inline double clock_own_cpu(void)
{
	return clock_seconds(CLOCK_THREAD_CPUTIME_ID);
}

static inline struct timespec timespec_from_seconds(double seconds)
{
	time_t whole = (time_t)seconds;
	return (struct timespec){ .tv_sec = whole, .tv_nsec = (long)((seconds - (double)whole) * 1e9) };
}
