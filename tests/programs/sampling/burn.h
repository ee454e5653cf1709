// Work measured on the thread's CPU clock, so that a loaded machine changes nothing.
#pragma once

#include <time.h>

#ifdef __clang__
#define FUNCTION __attribute__((noinline, disable_tail_calls))
#else
#define FUNCTION __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif
#define INLINE static inline __attribute__((always_inline))

INLINE double cpu_seconds(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

INLINE void churn(void)
{
	for (unsigned i = 0, x = 1; i < 100000; i++) {     // churn
		__asm__ volatile("imul %0, %0" : "+r"(x)); // churn
	}
}

INLINE void work_for(double seconds)
{
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		churn(); // calls churn
}
