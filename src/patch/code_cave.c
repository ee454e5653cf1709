#include "patch/code_cave.h"

#include <string.h>
#include <sys/ptrace.h>

#include "base/text.h"
#include "launch/proc.h"

enum { CODE_SIZE = CAVE_SIZE - CAVE_PATH_SIZE, MARGIN = 16 };

_Static_assert(offsetof(struct errand, result) == ERRAND_RESULT_AT &&
		       offsetof(struct errand, is_done) == ERRAND_IS_DONE_AT &&
		       offsetof(struct errand, patience) == ERRAND_PATIENCE_AT &&
		       offsetof(struct errand, way_back) == ERRAND_WAY_BACK_AT,
	       "as cave_code.S has it");
_Static_assert(offsetof(struct resumption, done) == RESUMPTION_DONE_AT &&
		       offsetof(struct resumption, next) == RESUMPTION_NEXT_AT &&
		       offsetof(struct resumption, original) == RESUMPTION_ORIGINAL_AT &&
		       sizeof(struct resumption) == RESUMPTION_SIZE,
	       "as cave_code.S has it");

bool tracee_write_code(pid_t tid, uint64_t address, const void *words, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(long)) {
		long word;
		memcpy(&word, (const char *)words + at, sizeof(word));
		if (ptrace(PTRACE_POKETEXT, tid, address + at, word))
			return false;
	}
	return true;
}

bool cave_has_at(int memory, uint64_t address, const uint8_t *label)
{
	uint64_t start = address - (label - cave_start);
	uint8_t code[CODE_SIZE];
	return cave_may_be_at(address, label) && remote_read(memory, start, code, sizeof(code)) &&
	       !memcmp(code, cave_start, sizeof(code));
}

static bool is_padding(int memory, uint64_t start)
{
	static const uint8_t zeros[MARGIN + CAVE_SIZE];
	uint8_t tail[sizeof(zeros)];
	return remote_read(memory, start - MARGIN, tail, sizeof(tail)) && !memcmp(tail, zeros, sizeof(tail));
}

static bool is_vdso(const struct mapping *mapping)
{
	return !strcmp(mapping->path, "[vdso]");
}

// Zeros in any other memory may yet be filled.
static bool is_file_code(const struct mapping *mapping)
{
	return mapping->executable && mapping->inode && !mapping->shared &&
	       !starts_with(mapping->path, "/memfd:");
}

static uint64_t settle_in(pid_t tid, int memory, const struct mappings *mappings,
			  bool (*suits)(const struct mapping *))
{
	vec_each (mapping, &mappings->list) {
		uint64_t start = mapping->end - CAVE_SIZE;
		if (suits(mapping) &&
		    (cave_has_at(memory, start, cave_start) ||
		     (is_padding(memory, start) && tracee_write_code(tid, start, cave_start, CODE_SIZE))))
			return start;
	}
	return 0;
}

uint64_t cave_find(pid_t tid, int memory, uint64_t hint)
{
	if (cave_has_at(memory, hint, cave_start))
		return hint;
	scoped(mappings) struct mappings mappings = { 0 };
	error_free(proc_mappings(tid, &mappings));
	return settle_in(tid, memory, &mappings, is_vdso) ?: settle_in(tid, memory, &mappings, is_file_code);
}
