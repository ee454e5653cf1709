// reader.h: reads events as a tool does, for the tests of libsde.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sde_lib.h>
#include <sde_lib_ti.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define assert_ok(call) assert_int_equal(call, SDE_OK)
#define assert_refused(call) assert_int_equal(call, SDE_EINVAL)

// Each test has the library "t" to itself.
static void *library;

static int open_library(void **state)
{
	library = papi_sde_init("t");
	return !library;
}

static int close_library(void **state)
{
	return papi_sde_shutdown(library);
}

#define sde_test(test) cmocka_unit_test_setup_teardown(test, open_library, close_library)

static inline uint32_t id_of(const char *name)
{
	uint32_t id;
	assert_ok(sde_ti_name_to_code(name, &id));
	return id;
}

static inline bool is_listed(const char *name)
{
	for (int id = 0; id < sde_ti_get_num_reg_events(); id++)
		if (sde_ti_get_event_name(id) && !strcmp(sde_ti_get_event_name(id), name))
			return true;
	return false;
}

static inline long long read_integer(const char *name)
{
	long long value;
	assert_ok(sde_ti_read_counter(id_of(name), &value));
	return value;
}

static inline long long bits_of(double real)
{
	long long bits;
	memcpy(&bits, &real, sizeof(bits));
	return bits;
}

#define assert_reads_real(name, real) assert_int_equal(read_integer(name), bits_of(real))

// The caller frees it.
static inline void *read_pointer(const char *name)
{
	return (void *)(uintptr_t)read_integer(name);
}

static inline void *make_counter(const char *name)
{
	void *counter = NULL;
	assert_ok(papi_sde_create_counter(library, name, PAPI_SDE_DELTA, &counter));
	return counter;
}

static inline void *make_recorder(const char *name, size_t size, int (*compare)(const void *, const void *))
{
	void *recorder = NULL;
	assert_ok(papi_sde_create_recorder(library, name, size, compare, &recorder));
	return recorder;
}

static inline void *make_set(const char *name)
{
	void *set = NULL;
	assert_ok(papi_sde_create_counting_set(library, name, &set));
	return set;
}

struct set_totals {
	size_t members, count;
};

static inline struct set_totals read_set_totals(const char *name)
{
	struct set_totals totals = { 0 };
	for (cset_list_object_t *node = read_pointer(name), *next; node; node = next) {
		totals.members++;
		totals.count += node->count;
		next = node->next;
		free(node->ptr);
		free(node);
	}
	return totals;
}
