// Reads its own events through libpapi, with overflow on a created counter and on a variable.
#include <papi.h>
#include <sde_lib.h>
#include <stdlib.h>

#define must(call)                                                                                           \
	do {                                                                                                 \
		if ((call) < 0)                                                                              \
			return printf("failed: %s\n", #call);                                                \
	} while (0)

static volatile long long variable;
static volatile int overflows;

static void on_overflow(int set, void *address, long long vector, void *context)
{
	overflows++;
}

static int arm(int set, const char *name, int threshold)
{
	int code;
	return PAPI_event_name_to_code(name, &code) ?: PAPI_overflow(set, code, threshold, 0, on_overflow);
}

int main(void)
{
	void *library = papi_sde_init("p"), *counter, *recorder;
	papi_sde_create_counter(library, "counter", PAPI_SDE_DELTA, &counter);
	papi_sde_register_counter(library, "variable", PAPI_SDE_DELTA, PAPI_SDE_long_long, (void *)&variable);
	papi_sde_create_recorder(library, "values", sizeof(int), papi_sde_compare_int, &recorder);

	int set = PAPI_NULL;
	long long values[2];
	must(PAPI_library_init(PAPI_VER_CURRENT));
	must(PAPI_create_eventset(&set));
	must(PAPI_add_named_event(set, "sde:::p::counter"));
	must(PAPI_add_named_event(set, "sde:::p::values:MED"));
	must(arm(set, "sde:::p::counter", 10));
	must(PAPI_start(set));
	for (int i = 1; i <= 100; i++) {
		papi_sde_inc_counter(counter, 1);
		papi_sde_record(recorder, sizeof(i), &i);
		if (i == 60)
			must(PAPI_reset(set));
	}
	must(PAPI_stop(set, values));
	printf("counter %lld, median %d, overflows %d\n", values[0], *(int *)values[1], overflows);

	// libpapi's timer reads the variable from a signal handler.
	must(PAPI_cleanup_eventset(set));
	must(PAPI_add_named_event(set, "sde:::p::variable"));
	must(arm(set, "sde:::p::variable", 1000));
	overflows = 0;
	must(PAPI_start(set));
	for (variable = 5000; !overflows;)
		;
	puts("the variable overflowed");
	return 0;
}
