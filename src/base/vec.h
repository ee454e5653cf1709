// vec.h: a growing array of any type. Zero-initialised it is empty. Growing moves the items.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/memory.h"
#include "base/scope.h"

#define VEC(type)                                                                                            \
	struct {                                                                                             \
		type *items;                                                                                 \
		size_t count, capacity;                                                                      \
	}

typedef VEC(char *) strings_t;

// Makes room for `wanted` items in all.
#define vec_reserve(vec, wanted)                                                                             \
	((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (wanted), sizeof(__typeof__(*(vec)->items))))

// Appends the value, and gives its address.
#define vec_push(vec, ...)                                                                                   \
	({                                                                                                   \
		__auto_type vec_ = (vec);                                                                    \
		__typeof__(*vec_->items) item_ = __VA_ARGS__;                                                \
		vec_reserve(vec_, vec_->count + 1);                                                          \
		vec_->items[vec_->count] = item_;                                                            \
		&vec_->items[vec_->count++];                                                                 \
	})

// Removes an item by moving the last one into its place.
#define vec_swap_remove(vec, index) ((vec)->items[index] = (vec)->items[--(vec)->count])

// `item` points to each item in turn.
#define vec_each(item, vec)                                                                                  \
	for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)

#define vec_sort(vec, compare)                                                                               \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare)        \
		      : (void)0)

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

// -1, 0 or 1, for comparison functions.
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static inline void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
	if (items && wanted <= *capacity)
		return items;
	*capacity = wanted > 2 * *capacity + 4 ? wanted : 2 * *capacity + 4;
	return erealloc(items, *capacity, size);
}

// Frees the array, not what its items point to.
static inline void drop_vec(void *vec)
{
	free(*(void **)vec);
}

// Frees the strings too.
static inline void drop_strings(strings_t *strings)
{
	vec_each (string, strings)
		free(*string);
	vec_free(strings);
}
