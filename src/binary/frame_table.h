// frame_table.h: where functions lie, by their unwind entries, which stripping leaves in place.
#pragma once

#include "binary/image.h"
#include "binary/ranges.h"

struct frame_table {
	const struct image *image;
	uint64_t base;
	const uint8_t *entries;
	size_t count; // 0 if the image has no sorted table
};

struct frame_table image_frame_table(const struct image *image);
// Entries are in address order. A damaged one gives an empty range, and so does a signal trampoline's.
struct address_range frame_table_range(const struct frame_table *table, size_t index);
// Whether the stack holds more than a return address at the entry's start, as in a part of a split function.
bool frame_table_starts_in_frame(const struct frame_table *table, size_t index);
// The function that holds the address.
bool frame_table_find(const struct frame_table *table, uint64_t address, struct address_range *range);
