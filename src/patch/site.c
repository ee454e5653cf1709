#include "patch/site.h"

#include <sys/param.h>

#include "x86/decode.h"
#include "x86/relocate.h"

enum {
	SHORT_REACH = 127,
	LONGEST_LOOP = 256,
	LONGEST_TAIL = 24, // a function that ends this soon moves whole, which saves the jump back
	LONGEST_PROLOGUE = 96,
};

static const char too_short[] = "too short for a jump, with no padding in reach";

static bool any_mark(const struct survey *survey, enum mark mark, uint64_t start, uint64_t end)
{
	for (; start < end; start++)
		if (has_mark(survey, mark, start))
			return true;
	return false;
}

static bool is_free(const struct survey *survey, uint64_t address)
{
	return has_mark(survey, MARK_SPARE, address) && !has_mark(survey, MARK_PATCHED, address) &&
	       !has_mark(survey, MARK_ENTERED, address);
}

// The nearest below is best: padding above is all that a very short function before it can grow into.
static uint64_t find_island(const struct survey *survey, uint64_t site)
{
	uint64_t from = site + SHORT_JUMP, found = 0;
	unsigned run = 0;
	for (uint64_t at = from - SHORT_REACH - 1;
	     at < from + SHORT_REACH + LONG_JUMP && !(found && at >= site); at++) {
		run = is_free(survey, at) && at - site >= SHORT_JUMP ? run + 1 : 0;
		if (run >= LONG_JUMP)
			found = at + 1 - LONG_JUMP;
	}
	return found;
}

static void reserve(struct survey *survey, const struct site *site)
{
	for (unsigned i = 0; i < site_patch_size(site); i++)
		set_mark(survey, MARK_PATCHED, site->address + i);
	for (unsigned i = 0; site->island && i < LONG_JUMP; i++)
		set_mark(survey, MARK_PATCHED, site->island + i);
}

// Adds the next instruction to those that move.
static bool take_instruction(const struct survey *survey, struct site *site, uint64_t limit,
			     struct instruction *instruction)
{
	if (!survey_instruction(survey, site->address + site->moved, limit, instruction) ||
	    !x86_can_relocate(instruction) || site->instructions == UINT8_MAX)
		return false;
	site->moved += instruction->length;
	site->code_size += x86_relocated_size(instruction);
	site->instructions++;
	site->moves_end = flow_ends_block(instruction->flow);
	site->moves_call |= flow_is_call(instruction->flow);
	return true;
}

// A branch back into the overwritten bytes must move with them, and so must every way of reaching that
// branch.
static const char *take_loop(const struct survey *survey, struct site *site, struct address_range function,
			     unsigned patch_size, unsigned traits)
{
	static const char refusal[] = "a loop starts in its first bytes";
	struct instruction instruction;
	uint64_t loop_end = site->address + site->moved;
	for (uint64_t before = 0; before != loop_end;) {
		before = loop_end;
		for (uint64_t at = site->address; survey_instruction(survey, at, function.end, &instruction);
		     at += instruction.length) {
			uint64_t into = branch_target(&instruction, at) - site->address;
			if (flow_is_direct(instruction.flow) && instruction.flow != FLOW_CALL &&
			    into < MAX(patch_size, before - site->address))
				loop_end = MAX(loop_end, at + instruction.length);
		}
	}
	if (traits & TRAIT_JUMPS_INDIRECTLY || loop_end - site->address > LONGEST_LOOP ||
	    any_mark(survey, MARK_ENTERED, site->address + 1, loop_end) ||
	    any_mark(survey, MARK_PATCHED, site->address, loop_end))
		return refusal;
	while (site->address + site->moved < loop_end)
		if (!take_instruction(survey, site, function.end, &instruction))
			return refusal;
	return site->moves_call ? refusal : NULL;
}

static void take_short_tail(const struct survey *survey, struct site *site, uint64_t limit)
{
	struct site longer = *site;
	struct instruction instruction;
	while (longer.moved < LONGEST_TAIL && take_instruction(survey, &longer, limit, &instruction) &&
	       !longer.moves_call && instruction.opcode != OPCODE_SYSCALL)
		if (flow_ends_block(instruction.flow)) {
			if (!any_mark(survey, MARK_PATCHED, site->address, site->address + longer.moved))
				*site = longer;
			return;
		}
}

static const char *cover(const struct survey *survey, struct site *site, struct address_range function,
			 unsigned patch_size, unsigned traits)
{
	uint64_t start = site->address, patch_end = start + patch_size;
	struct instruction instruction = { 0 };
	while (site->moved < patch_size && start + site->moved < function.end &&
	       !flow_ends_block(instruction.flow)) {
		if (site->moves_call)
			return "a call returns into its first bytes";
		if (!take_instruction(survey, site, function.end, &instruction))
			return "it starts with an instruction that cannot be moved";
	}
	for (uint64_t at = start + site->moved; at < patch_end; at++)
		if (!is_free(survey, at) &&
		    !(at < function.end && has_mark(survey, MARK_TARGETED, start + site->moved)))
			return too_short;
	if (any_mark(survey, MARK_PATCHED, start, start + MAX(site->moved, patch_size)))
		return "tare hooks a system call in its first bytes";
	if (any_mark(survey, MARK_ENTERED, start + 1, patch_end))
		return "other code jumps into its first bytes";
	site->removable = start / ATOMIC_BLOCK == (patch_end - 1) / ATOMIC_BLOCK;
	if (any_mark(survey, MARK_TARGETED, start, patch_end)) {
		// Bytes past a jump or return are in use too.
		while (site->moved < patch_size && take_instruction(survey, site, function.end, &instruction))
			;
		return take_loop(survey, site, function, patch_size, traits);
	}
	site->replaceable = site->removable && site->instructions == 1;
	if (!site->moves_call && !flow_ends_block(instruction.flow))
		take_short_tail(survey, site, function.end);
	return NULL;
}

static bool cover_by_island(const struct survey *survey, struct site *site, struct address_range function,
			    unsigned traits)
{
	return !cover(survey, site, function, SHORT_JUMP, traits) &&
	       (site->island = find_island(survey, site->address));
}

static enum flags_fate flags_at(const struct survey *survey, uint64_t address, uint64_t limit)
{
	const uint8_t *bytes = image_bytes_at(survey->image, address, limit - address);
	return bytes ? x86_flags_fate(bytes, limit - address) : FLAGS_READ;
}

const char *site_at_entry(struct survey *survey, uint64_t address, struct address_range function,
			  unsigned traits, struct site *site)
{
	if (traits & TRAIT_UNDECODABLE)
		return "it holds data, or instructions that tare does not know";
	struct site direct = { .address = address }, by_island = direct;
	const char *refusal = cover(survey, &direct, function, LONG_JUMP, traits);
	// An island costs one more jump, so it must gain something.
	bool flawed = refusal || !direct.removable || direct.moves_call;
	bool better = flawed && cover_by_island(survey, &by_island, function, traits) &&
		      (refusal ||
		       (by_island.removable && by_island.moves_call < direct.moves_call + !direct.removable));
	if (refusal && !better)
		return refusal;
	*site = better ? by_island : direct;
	if (flags_at(survey, address, address + site->moved) == FLAGS_READ)
		return "it takes an argument in the flags";
	reserve(survey, site);
	return NULL;
}

static bool is_replaceable_at(const struct survey *survey, const struct site *entry, uint64_t address,
			      struct address_range function, unsigned patch_size, struct site *site)
{
	struct instruction instruction;
	*site = (struct site){ .address = address, .removable = true, .replaceable = true };
	uint64_t patch_end = address + patch_size, entry_end = entry->address + site_patch_size(entry);
	return take_instruction(survey, site, function.end, &instruction) && site->moved >= patch_size &&
	       !site->moves_call && address / ATOMIC_BLOCK == (patch_end - 1) / ATOMIC_BLOCK &&
	       !any_mark(survey, MARK_PATCHED, MAX(address, entry_end), address + site->moved) &&
	       (patch_size == LONG_JUMP || (site->island = find_island(survey, address)));
}

// Whether it may change the flags, as far as can be told from its shape.
static bool may_write_flags(const struct instruction *instruction)
{
	unsigned opcode = instruction->opcode;
	return !((opcode >= 0x50 && opcode <= 0x5f) || (opcode >= 0x88 && opcode <= 0x8d) ||
		 (opcode >= 0xb0 && opcode <= 0xbf) || opcode == 0x63 || opcode == (OPCODE_0F | 0x1e) ||
		 opcode == (OPCODE_0F | 0xb6) || opcode == (OPCODE_0F | 0xb7));
}

bool site_within(struct survey *survey, const struct site *entry, struct address_range function,
		 struct site *site)
{
	static const unsigned patch_sizes[] = { LONG_JUMP, SHORT_JUMP };
	for (size_t i = 0; i < COUNT_OF(patch_sizes); i++) {
		struct instruction instruction = { 0 };
		bool flags_written = false;
		// The first block of a function runs exactly once a call.
		for (uint64_t at = entry->address;
		     at - entry->address < LONGEST_PROLOGUE && !instruction.flow; at += instruction.length) {
			if (has_mark(survey, MARK_TARGETED, at) ||
			    (at != entry->address && has_mark(survey, MARK_ENTERED, at)) ||
			    !survey_instruction(survey, at, function.end, &instruction))
				break;
			if (is_replaceable_at(survey, entry, at, function, patch_sizes[i], site) &&
			    (!flags_written || flags_at(survey, at, function.end) == FLAGS_DEAD)) {
				reserve(survey, site);
				return true;
			}
			flags_written |= may_write_flags(&instruction);
		}
	}
	return false;
}

bool site_over(struct survey *survey, uint64_t start, uint64_t end, struct site *site)
{
	*site = (struct site){ .address = start };
	struct instruction instruction;
	while (start + site->moved < end)
		if (!take_instruction(survey, site, end, &instruction))
			return false;
	if (any_mark(survey, MARK_PATCHED, start, end))
		return false;
	for (uint64_t at = start; at < end; at++)
		set_mark(survey, MARK_PATCHED, at);
	return true;
}
