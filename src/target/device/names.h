// names.h: gives each distinct text an id, and tells tare of it once. Any thread may call.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

// 0 if the channel has too many names.
uint32_t name_id(const char *text);
// The same for text that a program may make up without end, which must leave room for the other names.
uint32_t label_id(const char *text);

static inline uint32_t remembered_name_id(_Atomic uint32_t *memory, const char *text)
{
	uint32_t id = *memory;
	if (!id)
		*memory = id = name_id(text);
	return id;
}

// Of a string literal, looked up once. Not for code that runs in a forked child.
#define LITERAL_ID(text)                                                                                     \
	({                                                                                                   \
		static _Atomic uint32_t id_;                                                                 \
		remembered_name_id(&id_, text);                                                              \
	})
