// Preloaded into tare, it refuses the perf events that see the kernel, as they are refused to ordinary users.
// build: gcc -O2 -shared -fPIC {src} -o {out} -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

long syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (number == SYS_perf_event_open && !((struct perf_event_attr *)a)->exclude_kernel) {
		errno = EACCES;
		return -1;
	}
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	return real(number, a, b, c, d, e, f);
}
