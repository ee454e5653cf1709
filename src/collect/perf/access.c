#include "collect/perf/access.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/scope.h"
#include "launch/proc.h"

static int64_t clock_offset_ns;

static void read_clock_offset(void)
{
	scoped(mem) char *offsets = proc_read(getpid(), "timens_offsets", NULL);
	char *at = offsets ? strstr(offsets, "monotonic") : NULL;
	if (!at)
		return;
	clock_offset_ns = 1000000000 * strtoll(at + strlen("monotonic"), &at, 10);
	clock_offset_ns += strtoll(at, NULL, 10);
}

uint64_t perf_time_ns(uint64_t stamp)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, read_clock_offset);
	return stamp + clock_offset_ns;
}

static bool raise_file_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur == limit.rlim_max)
		return false;
	limit.rlim_cur = limit.rlim_max;
	return !setrlimit(RLIMIT_NOFILE, &limit);
}

int perf_open(struct perf_event_attr *attr, pid_t tid, int cpu)
{
	attr->size = sizeof(*attr);
	for (;;) {
		int fd = (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		if (fd >= 0 || errno != EMFILE || !raise_file_limit())
			return fd;
	}
}

struct perf_event_attr perf_dummy_event(void)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY,
					 .disabled = 1,
					 .exclude_kernel = 1,
					 .exclude_hv = 1,
					 .use_clockid = 1,
					 .clockid = CLOCK_MONOTONIC };
}

processors_t perf_processors(void)
{
	processors_t numbers = { 0 };
	scoped(mem) char *ranges = NULL; // 0-3,8
	error_free(file_read("/sys/devices/system/cpu/online", 1 << 16, &ranges, NULL));
	for (char *rest = ranges, *at; (at = strsep(&rest, ","));) {
		long first = strtol(at, &at, 10), last = *at == '-' ? strtol(at + 1, NULL, 10) : first;
		while (first <= last)
			vec_push(&numbers, (int)first++);
	}
	for (int number = 0; !ranges && number < sysconf(_SC_NPROCESSORS_CONF); number++)
		vec_push(&numbers, number);
	return numbers;
}

static int try_dummy(bool in_kernel)
{
	struct perf_event_attr attr = perf_dummy_event();
	attr.exclude_kernel = !in_kernel;
	scoped(fd) int fd = perf_open(&attr, 0, -1);
	return fd < 0 ? errno : 0;
}

int perf_refusal(void)
{
	return try_dummy(false);
}

// The kernel looks for the thread after it has checked the caller's rights.
bool perf_is_refused(void)
{
	struct perf_event_attr attr = perf_dummy_event();
	scoped(fd) int fd = perf_open(&attr, INT32_MAX, -1);
	return fd < 0 && errno != ESRCH;
}

bool perf_sees_kernel(void)
{
	return !try_dummy(true);
}

static long paranoia(void)
{
	return file_read_number("/proc/sys/kernel/perf_event_paranoid", 2);
}

static char *explain_denial(int errnum, const struct perf_event_attr *attr)
{
	long level = paranoia();
	if (!perf_refusal())
		return attr->exclude_kernel || perf_sees_kernel()
			       ? estrdup("this user may not observe that process or event")
			       : estrdup("it counts in the kernel, which this user may not observe; "
					 "'sysctl kernel.perf_event_paranoid=1' allows it");
	if (level > 2 && errnum == EACCES)
		return eformat("perf events are refused, as kernel.perf_event_paranoid is %ld; "
			       "'sysctl kernel.perf_event_paranoid=2' allows them",
			       level);
	return estrdup(
		"perf events are refused here; they need kernel.perf_event_paranoid at 2 or less, and in a "
		"container a seccomp profile that allows them (Docker: --cap-add PERFMON)");
}

static char *explain(int errnum, const struct perf_event_attr *attr)
{
	if (errnum == EACCES || errnum == EPERM || errnum == ENOSYS)
		return explain_denial(errnum, attr);
	if (errnum == EMFILE)
		return estrdup("too many open files; raise 'ulimit -Hn'");
	if (errnum != ENOENT && errnum != EOPNOTSUPP && errnum != ENODEV && errnum != EINVAL)
		return eformat("perf_event_open: %s", strerror(errnum));
	bool on_core = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
		       attr->type == PERF_TYPE_RAW;
	bool has_counters = !access("/sys/bus/event_source/devices/cpu", F_OK) ||
			    !access("/sys/bus/event_source/devices/cpu_core", F_OK);
	if (on_core && !has_counters)
		return estrdup(
			"this machine has no hardware counters; a virtual machine needs its PMU turned on");
	return estrdup(on_core ? "this processor does not count it"
			       : "the kernel cannot count it for a program");
}

struct error *perf_error(int errnum, const struct perf_event_attr *attr)
{
	scoped(mem) char *reason = explain(errnum, attr);
	return error_explained(errnum, "%s", reason);
}
