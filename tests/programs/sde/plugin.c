// A plugin that never unregisters its events.
#include <sde_lib.h>

static long long runs;

static long long twice(void *unused)
{
	return 2 * runs;
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

void run_plugin(void)
{
	void *library = papi_sde_init("plugin"), *recorder;
	papi_sde_register_counter(library, "runs", PAPI_SDE_DELTA, PAPI_SDE_long_long, &runs);
	papi_sde_register_counter_cb(library, "twice", PAPI_SDE_INSTANT, PAPI_SDE_long_long, twice, NULL);
	papi_sde_create_recorder(library, "values", sizeof(int), compare, &recorder);
	papi_sde_record(recorder, sizeof(int), &(int){ 9 });
	runs += 3;
}
