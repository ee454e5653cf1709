#include "report/deflate.h"

#define ZLIB_CONST
#include <sys/param.h>
#include <zlib.h>

enum {
	GZIP_WINDOW = MAX_WBITS + 16,
	LEVEL = 4, // Higher ones are much slower on columns of numbers, for little gain.
	CHUNK = 1 << 20,
};

gzip_t gzip_compress(const void *bytes, size_t size)
{
	gzip_t packed = { 0 };
	z_stream stream = { .next_in = bytes };
	if (deflateInit2(&stream, LEVEL, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		abort(); // Out of memory.
	for (int status = Z_OK; status != Z_STREAM_END; packed.count = stream.total_out) {
		size_t left = size - stream.total_in;
		vec_reserve(&packed, packed.count + CHUNK);
		stream.avail_in = MIN(left, CHUNK);
		stream.next_out = packed.items + packed.count;
		stream.avail_out = CHUNK;
		status = deflate(&stream, left <= CHUNK ? Z_FINISH : Z_NO_FLUSH);
	}
	deflateEnd(&stream);
	return packed;
}
