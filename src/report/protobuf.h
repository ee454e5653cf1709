// protobuf.h: the little of Protocol Buffers' wire format that writing pprof's profiles takes.
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/vec.h"

typedef VEC(uint8_t) message_t;

// By itself, an element of a packed field.
static inline void put_varint(message_t *message, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		vec_push(message, (uint8_t)(number | 0x80));
	vec_push(message, (uint8_t)number);
}

static inline void put_number(message_t *message, unsigned field, uint64_t number)
{
	put_varint(message, field << 3);
	put_varint(message, number);
}

static inline void put_bytes(message_t *message, unsigned field, const void *bytes, size_t size)
{
	enum { LENGTH_DELIMITED = 2 };
	put_varint(message, field << 3 | LENGTH_DELIMITED);
	put_varint(message, size);
	vec_reserve(message, message->count + size);
	if (size)
		memcpy(message->items + message->count, bytes, size);
	message->count += size;
}

// Takes over `part`, and leaves it empty.
static inline void put_message(message_t *message, unsigned field, message_t *part)
{
	put_bytes(message, field, part->items, part->count);
	vec_free(part);
}
