#include "target/sde/libpapi.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>

// Weak references find a libpapi that is linked in, statically or not; dlsym finds one opened later.
#define FROM_LIBPAPI __attribute__((weak, visibility("default")))
FROM_LIBPAPI void papi_sde_check_overflow_status(uint32_t id, long long total);
FROM_LIBPAPI int papi_sde_set_timer_for_overflow(void);
FROM_LIBPAPI int PAPI_get_opt(int option, void *result);

#define find(function) ((function) ? (function) : (__typeof__(function) *)look_up(#function))

static __typeof__(papi_sde_check_overflow_status) *_Atomic check_overflow;
static __typeof__(papi_sde_set_timer_for_overflow) *_Atomic start_timer;

static void *look_up(const char *name)
{
	void *symbol = dlsym(RTLD_DEFAULT, name);
	if (!symbol)
		dlerror(); // The program must not find our failure there.
	return symbol;
}

void sde_libpapi_connect(void)
{
	check_overflow = find(papi_sde_check_overflow_status);
	start_timer = find(papi_sde_set_timer_for_overflow);
}

void sde_libpapi_check_overflow(uint32_t id, long long total)
{
	if (check_overflow)
		check_overflow(id, total);
}

void sde_libpapi_start_timer(void)
{
	if (start_timer)
		start_timer();
}

bool sde_libpapi_resets_sets(void)
{
	enum { PAPI_LIB_VERSION = 21, VERSION_7_2 = 7 << 24 | 2 << 16 };
	int (*get_option)(int, void *) = find(PAPI_get_opt);
	return get_option && get_option(PAPI_LIB_VERSION, NULL) >= VERSION_7_2;
}
