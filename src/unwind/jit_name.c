#include "unwind/jit_name.h"

#include <string.h>

#include "base/memory.h"

enum { LONGEST_NAME = 1024 };

struct jit_name *jit_name_intern(struct map *by_text, const char *text, size_t length)
{
	length = length < LONGEST_NAME ? length : LONGEST_NAME;
	struct map_entry *entry = map_insert(by_text, hash_bytes(text, length));
	if (!entry->pointer) {
		struct jit_name *name = entry->pointer = ecalloc(1, sizeof(*name) + length + 1);
		memcpy(name->text, text, length);
	}
	return entry->pointer;
}
