// runtime.h: small things that every device library needs.
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline void restore_errno(const int *saved)
{
	errno = *saved;
}

// The program finds errno as it is now when the scope ends.
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) int saved_errno_ = errno

static inline uint64_t now_ns(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}
