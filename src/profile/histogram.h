// histogram.h: durations as a profile stores them: for each bucket in use, its number in one byte and its
// weight as a little-endian float.
#pragma once

#include <sqlite3.h>
#include <stddef.h>

#include "wire/durations.h"

enum { HISTOGRAM_ENTRY_SIZE = 1 + sizeof(float) };

struct packed_histogram {
	uint8_t bytes[DURATION_BUCKETS * HISTOGRAM_ENTRY_SIZE];
	size_t size;
};

void histogram_pack(const float weights[DURATION_BUCKETS], struct packed_histogram *packed);
// Adds to `weights`. The bytes are untrusted.
void histogram_add_packed(float weights[DURATION_BUCKETS], const uint8_t *bytes, size_t size);
// In seconds; NAN if it is empty.
double histogram_quantile(const float weights[DURATION_BUCKETS], double share);

// Defines the SQL aggregate histogram_quantile(histogram, share).
void histogram_register(sqlite3 *database);
