// access.h: opening perf events, and saying why the kernel refused one.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

// A close-on-exec descriptor, or -1 with errno. Takes the hard limit on open files if it runs out, so open
// events only once the program has been forked.
int perf_open(struct perf_event_attr *attr, pid_t tid, int cpu);
// An event that counts nothing, and is off: it owns a ring, or asks for records of mappings and tasks.
struct perf_event_attr perf_dummy_event(void);

// A record's time stamp on tare's clock. The kernel's stamps know nothing of time namespaces.
uint64_t perf_time_ns(uint64_t stamp);

typedef VEC(int) processors_t;

// The numbers of those that are online.
processors_t perf_processors(void);

// 0 if this user may measure their own programs; else the errno.
int perf_refusal(void);
// The same, but at once: it opens no event, and the machine's first takes up to 15 ms.
bool perf_is_refused(void);
// Whether events may count and sample in the kernel too.
bool perf_sees_kernel(void);
// Why perf_open() gave this errno, with the fix where there is one.
struct error *perf_error(int errnum, const struct perf_event_attr *attr);
