// libpapi.h: the calls that libsde makes to libpapi, if the process has one.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Looks for libpapi's overflow hooks. May take the dynamic linker's lock.
void sde_libpapi_connect(void);

// Lets libpapi run the user's handler if the counter has passed its threshold.
void sde_libpapi_check_overflow(uint32_t id, long long total);
// Asks libpapi to poll a variable whose overflow was requested before it was registered.
void sde_libpapi_start_timer(void);

// Since PAPI 7.2, a tool's reset empties a counting set.
bool sde_libpapi_resets_sets(void);
