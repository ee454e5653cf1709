// Locks its memory within a limit of 6 MB. Prints the kB locked, before and after it starts a thread.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static char untouched[1 << 20] __attribute__((aligned(4096)));

__attribute__((noipa)) void *report(void *unused)
{
	char line[256];
	FILE *status = fopen("/proc/self/status", "r");
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "VmLck:", 6))
			printf("%ld\n", strtol(line + 6, NULL, 10));
	fclose(status);
	return NULL;
}

int main(void)
{
	if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 6 << 20, 6 << 20 }) || (!geteuid() && setuid(65534)))
		return 2;
	unsigned char is_resident = 0;
	if (mlockall(MCL_CURRENT | MCL_FUTURE) || mincore(untouched + (1 << 19), 1, &is_resident) ||
	    !is_resident)
		return 1;
	report(NULL);
	pthread_t thread;
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 64 << 10);
	return pthread_create(&thread, &small, report, NULL) || pthread_join(thread, NULL);
}
