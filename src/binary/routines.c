#include "binary/routines.h"

#include <sys/param.h>

#include "x86/skim.h"

struct routine {
	struct address_range extent;
	const struct symbol *symbol;
};

// It ends where control cannot go on, unless an earlier branch leads further. A jump table may lead anywhere.
static uint64_t end_by_control_flow(const struct image *image, uint64_t start, uint64_t limit)
{
	const uint8_t *code = image_bytes_at(image, start, limit - start);
	struct instruction instruction;
	uint64_t at = start;
	for (uint64_t furthest = start;
	     code && at < limit && x86_skim(code + (at - start), limit - at, &instruction);) {
		bool jumps = instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP;
		if (jumps && branch_target(&instruction, at) < limit)
			furthest = MAX(furthest, branch_target(&instruction, at));
		if (instruction.flow == FLOW_INDIRECT_JUMP && !instruction.rip_relative_at)
			return limit;
		at += instruction.length;
		if (flow_ends_block(instruction.flow) && at > furthest)
			break;
	}
	return at;
}

static uint64_t end_of(const struct image *image, const struct symbol *symbol, uint64_t limit)
{
	struct frame_table frames = image_frame_table(image);
	struct address_range framed;
	if (!symbol->is_unsized)
		return symbol->address + symbol->size;
	if (frame_table_find(&frames, symbol->address, &framed))
		return MIN(framed.end, limit);
	return end_by_control_flow(image, symbol->address, limit);
}

static int by_start(const void *left, const void *right)
{
	const struct routine *a = left, *b = right;
	return by_range_start(a, b) ?: ORDER(a->symbol->is_unlisted, b->symbol->is_unlisted);
}

static void add_candidate(struct image *image, const struct symbol *symbol)
{
	vec_push(&image->routines, { { symbol->address, symbol->address + symbol->size }, symbol });
}

// A local label within a routine's reach is one of its loops or exits. A global one starts the next routine.
static void index_routines(struct image *image)
{
	const struct symbols *symbols = image_symbols(image);
	vec_each (function, &symbols->functions)
		add_candidate(image, function);
	vec_each (label, &symbols->labels)
		add_candidate(image, label);
	vec_sort(&image->routines, by_start);
	uint64_t next_start = UINT64_MAX;
	for (size_t i = image->routines.count; i--;) {
		struct routine *routine = &image->routines.items[i];
		routine->extent.end = MIN(routine->extent.end, next_start);
		bool is_first_here = !i || routine[-1].extent.start < routine->extent.start;
		if (is_first_here && !(routine->symbol->is_unlisted && routine->symbol->is_local))
			next_start = routine->extent.start;
	}
	size_t kept = 0;
	uint64_t covered = 0;
	vec_each (routine, &image->routines) {
		const struct symbol *symbol = routine->symbol;
		if (symbol->is_unlisted && symbol->address < covered)
			continue;
		routine->extent.end = end_of(image, symbol, routine->extent.end);
		covered = MAX(covered, routine->extent.end);
		if (symbol->is_unlisted || symbol->is_unsized)
			image->routines.items[kept++] = *routine;
	}
	image->routines.count = kept;
	image->sought_routines = true;
}

const struct symbol *image_routine_at(struct image *image, uint64_t address, struct address_range *extent)
{
	const struct symbol *function = image_symbol_at(image, address);
	if (function && !function->is_unsized) {
		*extent = (struct address_range){ function->address, function->address + function->size };
		return function;
	}
	if (!image->sought_routines)
		index_routines(image);
	const struct routine *routine = ranges_find(&image->routines, address);
	if (routine)
		*extent = routine->extent;
	return routine ? routine->symbol : NULL;
}
