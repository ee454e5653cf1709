/* sde_lib_ti.h: the interface through which a tool in the same process, such as libpapi, reads events.
 *
 * Ids count up from 0 and are never reused. Every function is thread-safe.
 */
#ifndef PAPI_SDE_LIB_TI_H
#define PAPI_SDE_LIB_TI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Takes "LIBRARY::NAME". An unknown event gets a placeholder, which reads -1 until it is registered. */
int sde_ti_name_to_code(const char *name, uint32_t *id);
/* How many ids were ever issued. */
int sde_ti_get_num_reg_events(void);
/* Borrowed. NULL if the event is gone. */
char *sde_ti_get_event_name(int id);
char *sde_ti_get_event_description(int id);

/* Gives an integer, or the bits of a double for both floating-point types; this is async-signal-safe
 * if the event's callback is. A recorder, a quartile and a counting set give a pointer that the caller
 * frees: to all the values, to one value, and to a list of cset_list_object_t. */
int sde_ti_read_counter(uint32_t id, long long *value);
/* For variables and created counters. */
int sde_ti_write_counter(uint32_t id, long long value);
/* Takes the baseline that reads of a DELTA event subtract. There is one for the whole process. */
int sde_ti_reset_counter(uint32_t id);

/* Whether the event is a variable, which a timer can poll for overflow. */
int sde_ti_is_simple_counter(uint32_t id);
/* A threshold of 0 disarms. A positive result asks the caller to start or stop its timer. */
int sde_ti_set_counter_overflow(uint32_t id, int threshold);
/* Whether overflow was asked of the event while it was a placeholder. */
int sde_ti_is_counter_set_to_overflow(uint32_t id);

/* Does nothing: events outlive their readers. */
int sde_ti_shutdown(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
