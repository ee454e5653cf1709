// reader.h: takes numbers and text from bytes that may be damaged.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

// Past its end it reads zeros.
struct reader {
	const uint8_t *at, *end;
};

static inline struct reader take_bytes(struct reader *reader, uint64_t size)
{
	const uint8_t *start = reader->at;
	if (start)
		reader->at += MIN(size, (uint64_t)(reader->end - start));
	return (struct reader){ start, reader->at };
}

static inline uint64_t take_fixed(struct reader *reader, size_t size)
{
	uint64_t number = 0;
	struct reader field = take_bytes(reader, size);
	if (field.at)
		memcpy(&number, field.at, field.end - field.at);
	return number;
}

static inline uint8_t take_byte(struct reader *reader)
{
	return reader->at < reader->end ? *reader->at++ : 0;
}

static inline uint64_t take_leb128(struct reader *reader, bool is_signed)
{
	uint64_t number = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = take_byte(reader);
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return is_signed && byte & 0x40 ? number | ~0x7fULL << shift : number;
	}
	return number;
}

static inline size_t reader_left(struct reader reader)
{
	return reader.end - reader.at;
}

// False, with nothing taken, if so much is not left.
static inline bool take_into(struct reader *reader, void *bytes, size_t size)
{
	return reader_left(*reader) >= size && memcpy(bytes, take_bytes(reader, size).at, size);
}

static inline struct reader reader_from(struct reader reader, uint64_t offset)
{
	take_bytes(&reader, offset);
	return reader;
}

// NULL unless it ends within the bytes.
static inline const char *reader_text_at(struct reader reader, uint64_t offset)
{
	reader = reader_from(reader, offset);
	return reader_left(reader) && memchr(reader.at, 0, reader_left(reader)) ? (const char *)reader.at
										: NULL;
}
