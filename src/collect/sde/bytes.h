// bytes.h: what can be said of a producer's bytes when it gave no type. Pure.
#pragma once

#include <stddef.h>

#include "wire/sde.h"

// The one type in which all the values are ordinary numbers, or SDE_OPAQUE. Ordinary integers are
// denormals or NaNs when read as floating point, and the reverse is huge, so at most one type fits.
enum sde_type sde_infer_type(const unsigned char *values, size_t count, size_t size);

struct sde_text {
	char text[2 * SDE_KEPT_BYTES + 1];
};

// These look at the first SDE_KEPT_BYTES at most.
struct sde_text sde_bytes_as_hex(const unsigned char *bytes, size_t size);
// Empty unless the bytes are two or more printable characters, and then only NULs.
struct sde_text sde_bytes_as_string(const unsigned char *bytes, size_t size);
// False unless there are 1, 2, 4 or 8.
bool sde_bytes_as_integer(const unsigned char *bytes, size_t size, int64_t *integer);
