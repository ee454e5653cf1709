// build: gcc -O2 -g -fopenmp {src} -o {out}
// lint: -fopenmp
// One thread of a region works while the other waits for it.
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#include "burn.h"

static clockid_t waiter;

// On a loaded machine the other thread may have had little of a core so far.
static void sleep_until_it_has_spun(void)
{
	for (int tries = 0; tries < 1000; tries++) {
		clockid_t clock = __atomic_load_n(&waiter, __ATOMIC_RELAXED);
		struct timespec used;
		if (clock && !clock_gettime(clock, &used) && (used.tv_sec || used.tv_nsec > 200000000))
			return;
		usleep(20000);
	}
}

FUNCTION void solve(void)
{
#pragma omp parallel num_threads(2)
	{
		if (omp_get_thread_num())
			pthread_getcpuclockid(pthread_self(), &waiter);
		work_for(omp_get_thread_num() ? 0.05 : 0.3);
		if (!omp_get_thread_num())
			sleep_until_it_has_spun();
	}
}

int main(void)
{
	solve();
}
