// deflate.h: compresses a buffer in one go.
#pragma once

#include <stdint.h>

#include "base/vec.h"

typedef VEC(uint8_t) gzip_t;

// In gzip's container.
gzip_t gzip_compress(const void *bytes, size_t size);
