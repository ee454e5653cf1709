/* sde_lib.h: publish a library's own events, for tare, PAPI and other tools to read.
 *
 * Source and binary compatible with the header of the same name in PAPI 7.
 *
 * Every function is thread-safe. Given a NULL handle, it succeeds, does nothing and leaves its outputs
 * unwritten. A handle stays safe to pass for the life of the process: after its event is unregistered,
 * or in the place of another kind of handle, it gets SDE_EINVAL. Names and descriptions are copied.
 */
#ifndef PAPI_SDE_LIB_H
#define PAPI_SDE_LIB_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define PAPI_SDE_VERSION_NUMBER(major, minor) (((major) << 16) | (minor))
#define PAPI_SDE_VERSION PAPI_SDE_VERSION_NUMBER(1, 0)

/* A mode is one of RO and RW (advice to tools; not enforced), or-ed with one of DELTA and INSTANT. */
#define PAPI_SDE_RO 0x00
#define PAPI_SDE_RW 0x01
#define PAPI_SDE_DELTA 0x00   /* a running total: tools show how much it grew */
#define PAPI_SDE_INSTANT 0x10 /* a level: tools show it as it is */

/* Types of variables and of callbacks' results. */
#define PAPI_SDE_long_long 0
#define PAPI_SDE_int 1
#define PAPI_SDE_double 2
#define PAPI_SDE_float 3

/* How a group combines its members. */
#define PAPI_SDE_SUM 0
#define PAPI_SDE_MAX 1
#define PAPI_SDE_MIN 2

/* Results, equal to PAPI's codes. */
#define SDE_OK 0
#define SDE_EINVAL (-1)
#define SDE_ENOMEM (-2)
#define SDE_ECMP (-4)
#define SDE_ENOEVNT (-7)
#define SDE_EMISC (-14)

/* Other spellings, for functions and for the members of papi_sde_fptr_struct_t. */
#define register_fp_counter register_counter_cb
#define destroy_counter unregister_counter
#define destroy_counting_set unregister_counter
#define papi_sde_register_fp_counter papi_sde_register_counter_cb
#define papi_sde_destroy_counter papi_sde_unregister_counter
#define papi_sde_destroy_counting_set papi_sde_unregister_counter

/* For readers: what the long long that PAPI returns stands for. */
#define GET_FLOAT_SDE(value) (*(float *)&(value))
#define GET_DOUBLE_SDE(value) (*(double *)&(value))
#define GET_SDE_RECORDER_ADDRESS(value, type) ((type *)(value))

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef void *papi_handle_t;
typedef long long (*papi_sde_fptr_t)(void *argument);
typedef int (*papi_sde_cmpr_fptr_t)(void *);

/* One member of a counting set, as a reader gets it. The reader frees each node and each `ptr`. */
typedef struct cset_list_object_s {
	uint32_t count;
	uint32_t type_id;
	size_t type_size;
	void *ptr;
	struct cset_list_object_s *next;
} cset_list_object_t;

/* The same name gives the same handle. Tools know an event as "sde:::LIBRARY::NAME". */
papi_handle_t papi_sde_init(const char *library_name);
/* Unregisters all of the library's events. */
int papi_sde_shutdown(papi_handle_t library_handle);
/* While a library (or, given NULL, every library) is disabled, its calls do nothing. Reads still work. */
int papi_sde_disable(papi_handle_t library_handle);
int papi_sde_enable(papi_handle_t library_handle);

/* Each call that makes an event succeeds if the name is taken, and leaves the first event in place. */

/* The library updates the variable itself. It must stay valid until it is unregistered. */
int papi_sde_register_counter(papi_handle_t library_handle, const char *name, int mode, int type,
			      void *variable);
/* The callback returns the bytes of a value of `type`: copy a double into the result, do not cast it. */
int papi_sde_register_counter_cb(papi_handle_t library_handle, const char *name, int mode, int type,
				 papi_sde_fptr_t callback, void *argument);
/* For an event of any kind. Waits briefly for reads in progress, so its memory can then be freed. */
int papi_sde_unregister_counter(papi_handle_t library_handle, const char *name);
int papi_sde_describe_counter(papi_handle_t library_handle, const char *name, const char *description);
/* Makes the group on first use. Groups may nest; they skip recorders and counting sets. */
int papi_sde_add_counter_to_group(papi_handle_t library_handle, const char *name, const char *group_name,
				  uint32_t operation);
/* NULL if there is no such event. */
void *papi_sde_get_counter_handle(papi_handle_t library_handle, const char *name);

/* A long long that libsde owns. papi_sde_inc_counter takes no lock and is async-signal-safe. */
int papi_sde_create_counter(papi_handle_t library_handle, const char *name, int mode, void **counter);
int papi_sde_inc_counter(void *counter, long long increment);
int papi_sde_reset_counter(void *counter);

/* A list of values of `size` bytes. Also makes NAME:CNT and, unless `compare` is NULL, NAME:MIN,
 * NAME:Q1, NAME:MED, NAME:Q3 and NAME:MAX. */
int papi_sde_create_recorder(papi_handle_t library_handle, const char *name, size_t size,
			     int (*compare)(const void *, const void *), void **recorder);
/* SDE_EINVAL if `size` is not the recorder's. */
int papi_sde_record(void *recorder, size_t size, const void *value);
int papi_sde_reset_recorder(void *recorder_handle);

/* Prefer these to a comparison of your own: they tell tools the type, and select faster. */
int papi_sde_compare_long_long(const void *a, const void *b);
int papi_sde_compare_int(const void *a, const void *b);
int papi_sde_compare_double(const void *a, const void *b);
int papi_sde_compare_float(const void *a, const void *b);

/* A multiset. A member is known by `type_id` and its first `key_size` bytes, and keeps the `size`
 * bytes of its first insertion. */
int papi_sde_create_counting_set(papi_handle_t library_handle, const char *name, void **set);
int papi_sde_counting_set_insert(void *set_handle, size_t size, size_t key_size, const void *element,
				 uint32_t type_id);
int papi_sde_counting_set_remove(void *set_handle, size_t key_size, const void *element, uint32_t type_id);

typedef struct papi_sde_fptr_struct_s {
	papi_handle_t (*init)(const char *);
	int (*shutdown)(papi_handle_t);
	int (*register_counter)(papi_handle_t, const char *, int, int, void *);
	int (*register_counter_cb)(papi_handle_t, const char *, int, int, papi_sde_fptr_t, void *);
	int (*unregister_counter)(papi_handle_t, const char *);
	int (*describe_counter)(papi_handle_t, const char *, const char *);
	int (*add_counter_to_group)(papi_handle_t, const char *, const char *, uint32_t);
	int (*create_counter)(papi_handle_t, const char *, int, void **);
	int (*inc_counter)(void *, long long);
	int (*create_recorder)(papi_handle_t, const char *, size_t, int (*)(const void *, const void *),
			       void **);
	int (*create_counting_set)(papi_handle_t, const char *, void **);
	int (*counting_set_insert)(void *, size_t, size_t, const void *, uint32_t);
	int (*counting_set_remove)(void *, size_t, const void *, uint32_t);
	int (*record)(void *, size_t, const void *);
	int (*reset_recorder)(void *);
	int (*reset_counter)(void *);
	void *(*get_counter_handle)(papi_handle_t, const char *);
} papi_sde_fptr_struct_t;

/* A library may define this, to register its events through `sde` for tools that only list them. */
papi_handle_t papi_sde_hook_list_events(papi_sde_fptr_struct_t *sde);

#define POPULATE_SDE_FPTR_STRUCT(table)                                                                      \
	do {                                                                                                 \
		(table).init = papi_sde_init;                                                                \
		(table).shutdown = papi_sde_shutdown;                                                        \
		(table).register_counter = papi_sde_register_counter;                                        \
		(table).register_counter_cb = papi_sde_register_counter_cb;                                  \
		(table).unregister_counter = papi_sde_unregister_counter;                                    \
		(table).describe_counter = papi_sde_describe_counter;                                        \
		(table).add_counter_to_group = papi_sde_add_counter_to_group;                                \
		(table).create_counter = papi_sde_create_counter;                                            \
		(table).inc_counter = papi_sde_inc_counter;                                                  \
		(table).create_recorder = papi_sde_create_recorder;                                          \
		(table).create_counting_set = papi_sde_create_counting_set;                                  \
		(table).counting_set_insert = papi_sde_counting_set_insert;                                  \
		(table).counting_set_remove = papi_sde_counting_set_remove;                                  \
		(table).record = papi_sde_record;                                                            \
		(table).reset_recorder = papi_sde_reset_recorder;                                            \
		(table).reset_counter = papi_sde_reset_counter;                                              \
		(table).get_counter_handle = papi_sde_get_counter_handle;                                    \
	} while (0)

/* Set by papi_sde_init, from PAPI_VERBOSE and PAPI_DEBUG. */
extern int _sde_be_verbose;
extern int _sde_debug;

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#define SDEDBG(...)                                                                                          \
	{                                                                                                    \
		if (_sde_debug)                                                                              \
			fprintf(stderr, __VA_ARGS__);                                                        \
	}

static __inline__ __attribute__((format(printf, 1, 2), unused)) void SDE_ERROR(const char *format, ...)
{
	va_list arguments;
	if (!_sde_be_verbose)
		return;
	va_start(arguments, format);
	fputs("PAPI SDE Error: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
}

#endif
