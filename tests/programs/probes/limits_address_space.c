// The program limits its address space to little more than it needs, and passes that on to a shell.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#define FN __attribute__((noipa))
FN int take(void)
{
	return mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}
int main(void)
{
	struct rlimit limit = { 12 << 20, 14 << 20 };
	int taken = setrlimit(RLIMIT_AS, &limit);
	for (int i = 0; i < 6; i++)
		taken += take();
	getrlimit(RLIMIT_AS, &limit);
	printf("%d %lu %lu %d\n", taken, limit.rlim_cur, limit.rlim_max,
	       mmap(NULL, 12 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
	fflush(stdout);
	return system("ulimit -Sv; ulimit -Hv");
}
