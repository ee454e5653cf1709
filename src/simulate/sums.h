// sums.h: rows that are found by a key of a few words, which is their first member.
#pragma once

#include <string.h>

#include "base/map.h"
#include "base/vec.h"

#define SUMS(type)                                                                                           \
	struct {                                                                                             \
		type *items;                                                                                 \
		size_t count, capacity;                                                                      \
		struct map positions;                                                                        \
	}

// The row with that `key`, added with zeros if need be. Rows move when one is added. A key has no padding.
#define sums_row(sums, ...)                                                                                  \
	({                                                                                                   \
		__auto_type sums_ = (sums);                                                                  \
		__typeof__(sums_->items->key) key_ = __VA_ARGS__;                                            \
		struct map_entry *entry_ = sums_find(&sums_->positions, sums_->items, sizeof(*sums_->items), \
						     &key_, sizeof(key_));                                   \
		if (!entry_->number) {                                                                       \
			vec_push(sums_, { .key = key_ });                                                    \
			entry_->number = sums_->count;                                                       \
		}                                                                                            \
		&sums_->items[entry_->number - 1];                                                           \
	})

#define sums_free(sums) (vec_free(sums), drop_map(&(sums)->positions))

// Keys with the same hash take the places that follow it.
static inline struct map_entry *sums_find(struct map *positions, const void *rows, size_t row_bytes,
					  const void *key, size_t key_bytes)
{
	uint64_t hash = 0, word;
	for (size_t done = 0; done < key_bytes; done += sizeof(word)) {
		memcpy(&word, (const char *)key + done, sizeof(word));
		hash = (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15;
	}
	for (;; hash++) {
		struct map_entry *entry = map_insert(positions, hash);
		if (!entry->number ||
		    !memcmp((const char *)rows + (entry->number - 1) * row_bytes, key, key_bytes))
			return entry;
	}
}
