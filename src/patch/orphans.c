#include "patch/orphans.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "launch/proc.h"
#include "patch/trampoline.h"

enum { CALL = 0xe8, JUMP = 0xe9, JUMP_SHORT = 0xeb, IGNORED_PREFIX = 0x2e, SHORT_REACH = 130 };

static bool leads_into_area(const struct agent_module *module, const uint8_t *code, size_t at)
{
	int32_t distance;
	memcpy(&distance, code + at + 1, sizeof(distance));
	return (code[at] == CALL || code[at] == JUMP) &&
	       module->text + at + LONG_JUMP + distance - module->area < module->area_size;
}

struct error *orphans_find(int memory, const struct agent_module *module, const struct image *image,
			   uint64_t bias, orphans_t *orphans)
{
	size_t size = module->text_size;
	const uint8_t *file = image_bytes_at(image, module->text - bias, size);
	scoped(mem) uint8_t *code = file ? ecalloc(size, 1) : NULL;
	if (!code || !remote_read(memory, module->text, code, size))
		return error_new("the code of %s cannot be compared with its file", image->name);
	for (size_t at = 0; at + LONG_JUMP <= size; at++) {
		if (!leads_into_area(module, code, at) || !memcmp(code + at, file + at, LONG_JUMP))
			continue;
		size_t start = at;
		while (start && code[start - 1] == IGNORED_PREFIX && at - start < LONGEST_PATCH - LONG_JUMP)
			start--;
		bool is_island = false;
		for (size_t from = at - MIN(at, SHORT_REACH); from < MIN(at + SHORT_REACH, size - 1); from++)
			if (code[from] == JUMP_SHORT && from + SHORT_JUMP + (int8_t)code[from + 1] == at) {
				vec_push(orphans, { module->text + from, SHORT_JUMP, file + from });
				is_island = true;
			}
		vec_push(orphans, { module->text + start, at + LONG_JUMP - start, file + start, is_island });
	}
	return NULL;
}

struct error *orphans_remove(const orphans_t *orphans, struct frozen *frozen)
{
	scoped(vec) addresses_t places = frozen_interrupted_addresses(frozen);
	vec_each (thread, &frozen->threads)
		vec_push(&places, thread->registers.rip);
	vec_each (orphan, orphans)
		for (size_t i = 0; orphan->is_island && i < places.count; i++)
			if (places.items[i] - orphan->address < orphan->size)
				return error_explained(EAGAIN, "a thread is within an old probe");
	vec_each (orphan, orphans)
		if (!traps_write(&frozen->traps, frozen->memory, orphan->address, orphan->original,
				 orphan->size))
			return error_os(errno, "take out its old probes");
	return NULL;
}
