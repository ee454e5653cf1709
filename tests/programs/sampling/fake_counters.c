// build: gcc -O2 -g -shared -fPIC {src} -o {out} -ldl
// Preloaded into tare, it stands in for a processor with hardware counters, made of the kernel's clock:
// cycles and instructions count nanoseconds, branches nothing at all, and a raw event's number says which one
// core has it, as only some cores of a hybrid processor have theirs. Cache misses are multiplexed, on a
// kernel that reports too little enabled time: they run for half the time, and claim that to be all of it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

static char is_multiplexed[1024]; // by descriptor

ssize_t read(int fd, void *bytes, size_t size) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
	ssize_t (*real)(int, void *, size_t) = dlsym(RTLD_NEXT, "read");
	ssize_t result = real(fd, bytes, size);
	unsigned long *reading = bytes;
	if (result == 3 * sizeof(*reading) && fd < 1024 && is_multiplexed[fd]) {
		reading[0] /= 2;
		reading[1] = reading[2] /= 2;
	}
	return result;
}

long syscall(long number, ...) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
	long words[6];
	va_list list;
	va_start(list, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(list, long); // NOLINT(clang-analyzer-valist.Uninitialized)
	va_end(list);
	struct perf_event_attr attr;
	int is_shared = 0;
	if (number == SYS_perf_event_open) {
		attr = *(struct perf_event_attr *)words[0];
		int core = (int)words[2];
		if (attr.type == PERF_TYPE_RAW && core >= 0 && core != (int)attr.config) {
			errno = ENOENT;
			return -1;
		}
		is_shared = attr.type == PERF_TYPE_HARDWARE && attr.config == PERF_COUNT_HW_CACHE_MISSES;
		if (attr.type == PERF_TYPE_RAW || attr.type == PERF_TYPE_HARDWARE) {
			int is_dead = attr.type == PERF_TYPE_HARDWARE &&
				      attr.config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
			attr.config = is_dead ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK;
			attr.type = PERF_TYPE_SOFTWARE;
		}
		words[0] = (long)&attr;
	}
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	long result = real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
	if (number == SYS_perf_event_open && result >= 0 && result < 1024)
		is_multiplexed[result] = (char)is_shared;
	return result;
}
