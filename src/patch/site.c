#include "patch/site.h"

#include "x86/flags.h"
#include "x86/relocate.h"

enum {
	SHORT_REACH = 127,
	LONGEST_LOOP = 256,
	LONGEST_TAIL = 24, // a function that ends this soon moves whole, which saves the jump back
	LONGEST_PROLOGUE = 96,
};

static const char too_short[] = "too short for a jump, with no padding in reach";

static bool any_mark(const struct code_scan *scan, enum mark mark, uint64_t start, uint64_t end)
{
	for (; start < end; start++)
		if (has_mark(scan, mark, start))
			return true;
	return false;
}

static bool is_free(const struct code_scan *scan, uint64_t address)
{
	return has_mark(scan, MARK_SPARE, address) && !has_mark(scan, MARK_PATCHED, address) &&
	       !has_mark(scan, MARK_ENTERED, address);
}

// The nearest below is best: padding above is all that a very short function before it can grow into.
static uint64_t find_island(const struct code_scan *scan, uint64_t site)
{
	uint64_t from = site + SHORT_JUMP, found = 0;
	unsigned run = 0;
	for (uint64_t at = from - SHORT_REACH - 1;
	     at < from + SHORT_REACH + LONG_JUMP && !(found && at >= site); at++) {
		run = is_free(scan, at) && at - site >= SHORT_JUMP ? run + 1 : 0;
		if (run >= LONG_JUMP)
			found = at + 1 - LONG_JUMP;
	}
	return found;
}

// Also the place that its trampoline jumps back to, which no later site may overwrite from before.
static void reserve(struct code_scan *scan, struct site *site, unsigned size)
{
	struct instruction first;
	site->is_split = site->is_loop ||
			 (scan_instruction(scan, site->address, site->address + site->moved, &first) &&
			  first.length < MIN(site->size, site->moved));
	for (unsigned i = 0; i < MAX(size, site->size); i++)
		set_mark(scan, MARK_PATCHED, site->address + i);
	for (unsigned i = 0; site->island && i < LONG_JUMP; i++)
		set_mark(scan, MARK_PATCHED, site->island + i);
	set_mark(scan, MARK_RESUMED, site->address + site->moved);
}

static bool has_way_in(const struct code_scan *scan, uint64_t start, uint64_t end)
{
	return any_mark(scan, MARK_TARGETED, start, end) || any_mark(scan, MARK_ENTERED, start, end) ||
	       any_mark(scan, MARK_RESUMED, start, end);
}

// Adds the next instruction to those that move.
static bool take_instruction(const struct code_scan *scan, struct site *site, uint64_t limit,
			     struct instruction *instruction)
{
	uint64_t at = site->address + site->moved;
	if (!scan_instruction(scan, at, limit, instruction) || !x86_can_relocate(instruction) ||
	    (instruction->rip_relative_at && near_end(scan->image) < scan->image->high &&
	     operand_address(instruction, at) > near_end(scan->image)))
		return false;
	site->moved += instruction->length;
	site->is_call |= flow_is_call(instruction->flow);
	return true;
}

// A branch back into the overwritten bytes must move with them, and so must every way of reaching that
// branch.
static const char *take_loop(const struct code_scan *scan, struct site *site, struct host host)
{
	static const char refusal[] = "a loop starts in its first bytes";
	struct instruction instruction;
	uint64_t loop_end = site->address + MAX(site->moved, site->size);
	for (uint64_t before = 0; before != loop_end;) {
		before = loop_end;
		for (uint64_t at = site->address; scan_instruction(scan, at, host.range.end, &instruction);
		     at += instruction.length) {
			uint64_t into = branch_target(&instruction, at) - site->address;
			if (flow_is_direct(instruction.flow) && instruction.flow != FLOW_CALL &&
			    into < before - site->address)
				loop_end = MAX(loop_end, at + instruction.length);
		}
	}
	if (host.traits & TRAIT_JUMPS_INDIRECTLY || loop_end - site->address > LONGEST_LOOP ||
	    any_mark(scan, MARK_ENTERED, site->address + 1, loop_end) ||
	    any_mark(scan, MARK_PATCHED, site->address, loop_end))
		return refusal;
	while (site->address + site->moved < MIN(loop_end, host.range.end))
		if (!take_instruction(scan, site, host.range.end, &instruction))
			return refusal;
	site->is_loop = true;
	return site->is_call ? refusal : NULL;
}

static void take_short_tail(const struct code_scan *scan, struct site *site, uint64_t limit)
{
	struct site longer = *site;
	struct instruction instruction;
	while (longer.moved < LONGEST_TAIL && take_instruction(scan, &longer, limit, &instruction) &&
	       !longer.is_call && instruction.opcode != OPCODE_SYSCALL)
		if (flow_ends_block(instruction.flow)) {
			if (!any_mark(scan, MARK_PATCHED, site->address, site->address + longer.moved))
				*site = longer;
			return;
		}
}

// Takes the instructions under a patch of `site->size` bytes. Gives the last one's flow in `*flow`.
static const char *take_covered(const struct code_scan *scan, struct site *site, struct host host,
				enum flow *flow)
{
	static const char in_the_way[] = "it starts with a short call, and has no padding in reach";
	uint64_t start = site->address;
	struct instruction instruction = { 0 };
	bool branches = false;
	while (site->moved < site->size && start + site->moved < host.range.end &&
	       !flow_ends_block(instruction.flow)) {
		if (site->is_call)
			return in_the_way;
		if (!take_instruction(scan, site, host.range.end, &instruction) ||
		    instruction.opcode == OPCODE_SYSCALL)
			return "it starts with an instruction that cannot be moved";
		branches |= instruction.flow == FLOW_BRANCH;
	}
	*flow = instruction.flow;
	if (site->is_call && (branches || site->size == SHORT_JUMP || site->moved > LONGEST_PATCH))
		return in_the_way;
	site->size = site->is_call ? site->moved : site->size;
	if (any_mark(scan, MARK_PATCHED, start, start + MAX(site->moved, site->size)))
		return "tare hooks a system call in its first bytes";
	return NULL;
}

static bool has_padding_for(const struct code_scan *scan, const struct site *site)
{
	for (unsigned i = site->moved; i < site->size; i++)
		if (!is_free(scan, site->address + i))
			return false;
	return true;
}

static const char *cover_entry(const struct code_scan *scan, struct site *site, struct host host)
{
	enum flow flow = FLOW_NEXT;
	const char *refusal = take_covered(scan, site, host, &flow);
	uint64_t start = site->address, end = start + site->size;
	if (refusal)
		return refusal;
	// Bytes past a jump or return may be in use too, and then move as well.
	bool goes_on = end <= host.range.end && has_mark(scan, MARK_TARGETED, start + site->moved);
	if (!has_padding_for(scan, site) && !goes_on)
		return too_short;
	if (any_mark(scan, MARK_ENTERED, start + 1, end) || any_mark(scan, MARK_RESUMED, start + 1, end))
		return "other code jumps into its first bytes";
	if (any_mark(scan, MARK_TARGETED, start, end))
		return take_loop(scan, site, host);
	if (!site->is_call && !flow_ends_block(flow))
		take_short_tail(scan, site, host.range.end);
	return NULL;
}

// Hand-written code may take an argument in them, or count on a callee to leave them alone.
static bool may_need_flags(const struct code_scan *scan, uint64_t address, struct host host)
{
	enum flags_use use = FLAGS_UNREAD;
	struct instruction instruction;
	for (uint64_t at = address;
	     use == FLAGS_UNREAD && scan_instruction(scan, at, host.range.end, &instruction);
	     at += instruction.length)
		use = x86_flags_use(&instruction);
	return use != FLAGS_OVERWRITTEN;
}

const char *site_at_entry(struct code_scan *scan, uint64_t address, struct host host, struct site *site)
{
	if (host.traits & TRAIT_UNDECODABLE)
		return "it holds data, or instructions that tare does not know";
	struct site by_island = { .address = address, .size = SHORT_JUMP };
	*site = (struct site){ .address = address, .size = LONG_JUMP };
	const char *refusal = cover_entry(scan, site, host);
	if (refusal &&
	    (cover_entry(scan, &by_island, host) || !(by_island.island = find_island(scan, address))))
		return refusal;
	*site = refusal ? by_island : *site;
	site->keeps_flags = may_need_flags(scan, address, host);
	reserve(scan, site, site->is_loop ? site->moved : 0);
	return NULL;
}

// Within a function, where not every way in may be known. It moves all up to `end` at least.
static bool cover_within(const struct code_scan *scan, struct site *site, uint64_t end, struct host host,
			 bool may_split)
{
	enum flow flow = FLOW_NEXT;
	struct instruction first, more;
	if (take_covered(scan, site, host, &flow) || !has_padding_for(scan, site))
		return false;
	while (site->address + site->moved < end)
		if (flow_ends_block(flow) || !take_instruction(scan, site, end, &more))
			return false;
	uint64_t last = site->address + MAX(site->moved, site->size);
	scan_instruction(scan, site->address, host.range.end, &first);
	return (first.length == site->moved || (may_split && !(host.traits & TRAIT_HIDDEN_TARGETS))) &&
	       !has_way_in(scan, site->address + 1, last) &&
	       !any_mark(scan, MARK_PATCHED, site->address, last) &&
	       (site->size != SHORT_JUMP || (site->island = find_island(scan, site->address)));
}

static bool try_within(struct code_scan *scan, struct site *site, struct site tried, uint64_t end,
		       struct host host, bool may_split)
{
	if (host.traits & TRAIT_UNDECODABLE || !cover_within(scan, &tried, end, host, may_split))
		return false;
	*site = tried;
	reserve(scan, site, site->moved);
	return true;
}

static const uint8_t patch_sizes[] = { LONG_JUMP, SHORT_JUMP };

bool site_from(struct code_scan *scan, uint64_t address, struct host host, struct site *site)
{
	for (size_t i = 0; i < COUNT_OF(patch_sizes); i++)
		if (try_within(scan, site, (struct site){ address, .size = patch_sizes[i] }, 0, host, true))
			return true;
	return false;
}

bool site_at_exit(struct code_scan *scan, const uint64_t *starts, size_t count, bool prefers_earliest,
		  struct host host, struct site *site)
{
	struct instruction exit;
	scan_instruction(scan, starts[0], host.range.end, &exit);
	for (size_t i = 0; i < COUNT_OF(patch_sizes); i++)
		for (size_t k = !prefers_earliest; k <= count; k++)
			if (try_within(scan, site,
				       (struct site){ starts[k ? k - 1 : count - 1], .size = patch_sizes[i] },
				       starts[0] + exit.length, host, true))
				return true;
	return false;
}

bool site_in_prologue(struct code_scan *scan, uint64_t address, struct host host, struct site *site)
{
	for (size_t i = 0; i < COUNT_OF(patch_sizes); i++) {
		struct instruction instruction = { 0 };
		for (uint64_t at = address; at - address < LONGEST_PROLOGUE && !instruction.flow;
		     at += instruction.length) {
			if (has_mark(scan, MARK_TARGETED, at) ||
			    (at != address && has_mark(scan, MARK_ENTERED, at)) ||
			    !scan_instruction(scan, at, host.range.end, &instruction))
				break;
			struct site tried = { at, .size = patch_sizes[i],
					      .keeps_flags = may_need_flags(scan, at, host) };
			if (try_within(scan, site, tried, 0, host, false))
				return true;
		}
	}
	return false;
}

bool site_over(struct code_scan *scan, uint64_t start, uint64_t end, struct site *site)
{
	*site = (struct site){ .address = start, .size = LONG_JUMP };
	struct instruction instruction;
	while (start + site->moved < end)
		if (!take_instruction(scan, site, end, &instruction))
			return false;
	if (any_mark(scan, MARK_PATCHED, start, end))
		return false;
	reserve(scan, site, site->moved);
	return true;
}
