// Publishes how many steps it took: 7, or as many as STEPS says.
#include <sde_lib.h>
#include <stdlib.h>

int main(void)
{
	static long long steps;
	papi_sde_register_counter(papi_sde_init("solver"), "steps", PAPI_SDE_RO | PAPI_SDE_DELTA,
				  PAPI_SDE_long_long, &steps);
	const char *wanted = getenv("STEPS");
	steps = wanted ? strtol(wanted, NULL, 10) : 7;
	return 0;
}
