// build: gcc -O2 -g -fopenmp {src} -o {out}
// lint: -fopenmp
// One thread of a region works while the other waits for it.
#include <omp.h>

#include "burn.h"

FUNCTION void solve(void)
{
#pragma omp parallel num_threads(2)
	work_for(omp_get_thread_num() ? 0.05 : 0.3);
}

int main(void)
{
	solve();
}
