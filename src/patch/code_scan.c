#include "patch/code_scan.h"

#include <string.h>
#include <sys/param.h>

#include "patch/runtime.h"

enum {
	LONGEST_PADDING = 64,
	LARGEST_TEXT = 1 << 30,
	LONGEST_TABLE = 1024,
	LEA = 0x8d,
	CODE_PER_FRAME = 32 << 10
};

void scan_init(struct code_scan *scan, struct image *image)
{
	*scan = (struct code_scan){ .image = image, .low = UINT64_MAX };
	vec_each (segment, &image->segments)
		if (segment->executable) {
			scan->low = MIN(scan->low, segment->address);
			scan->high = MAX(scan->high, segment->address + segment->file_size);
		}
	if (scan->low >= scan->high || scan->high - scan->low > LARGEST_TEXT)
		scan->low = scan->high = 0;
	for (int mark = 0; mark < MARK_KINDS; mark++)
		scan->marks[mark] = ecalloc(scan_marks_size(scan), 1);
}

void drop_code_scan(struct code_scan *scan)
{
	for (int mark = 0; mark < MARK_KINDS; mark++)
		free(take(scan->marks[mark]));
	free(take(scan->traits));
	vec_free(&scan->tables);
}

const uint8_t *scan_instruction(const struct code_scan *scan, uint64_t address, uint64_t limit,
				struct instruction *instruction)
{
	const uint8_t *bytes = address < limit ? image_bytes_at(scan->image, address, limit - address) : NULL;
	return bytes && x86_skim(bytes, limit - address, instruction) ? bytes : NULL;
}

// Marks the run of padding at `address`, if it is all there is up to an aligned address or `limit`.
static void mark_padding(struct code_scan *scan, uint64_t address, uint64_t limit)
{
	uint64_t end = address, whole = address;
	struct instruction instruction;
	while (end - address < LONGEST_PADDING && !has_mark(scan, MARK_TARGETED, end) &&
	       scan_instruction(scan, end, limit, &instruction) && is_padding(&instruction)) {
		end += instruction.length;
		if (end == limit || end % 8 == 0)
			whole = end;
	}
	for (; address < whole; address++)
		set_mark(scan, MARK_SPARE, address);
}

// Gives the traits that the instruction shows.
static unsigned mark_references(struct code_scan *scan, const struct instruction *instruction,
				uint64_t address, struct address_range function)
{
	if (instruction->rip_relative_at) {
		uint64_t target = operand_address(instruction, address);
		set_mark(scan, MARK_ENTERED, target);
		set_mark(scan, MARK_TAKEN, target);
		if (instruction->opcode == LEA)
			vec_push(&scan->tables, target);
	} else if (scan->image->low &&
		   !flow_is_direct(instruction->flow)) { // At a fixed address, a constant may be one.
		uint64_t constant = (uint32_t)(instruction->displacement ?: instruction->immediate);
		set_mark(scan, MARK_TAKEN, constant);
		if (constant > function.start && constant < function.end)
			set_mark(scan, MARK_ENTERED, constant);
		else if (constant >= scan->high && constant < scan->image->high)
			vec_push(&scan->tables, constant);
	}
	if (!flow_is_direct(instruction->flow))
		return instruction->flow == FLOW_INDIRECT_JUMP ? TRAIT_JUMPS_INDIRECTLY : 0;
	uint64_t target = branch_target(instruction, address);
	bool within = target - function.start < function.end - function.start;
	set_mark(scan, within && instruction->flow != FLOW_CALL ? MARK_TARGETED : MARK_ENTERED, target);
	if (within || instruction->flow == FLOW_CALL)
		return 0;
	const struct symbol *callee = scan->traits ? image_symbol_at(scan->image, target) : NULL;
	return TRAIT_JUMPS_OUT | (callee && is_fragment(callee) ? 0 : TRAIT_TAIL_CALLS);
}

// Entries are addresses, or distances from the table. Its length is unknown: it ends where they stop leading
// to code. Gives whether it is a table of this function's, read to its end.
static bool mark_table_targets(struct code_scan *scan, uint64_t table, size_t entry_size,
			       struct address_range function)
{
	bool is_its = false;
	for (size_t i = 0; i < LONGEST_TABLE; i++) {
		const uint8_t *entry = image_bytes_at(scan->image, table + i * entry_size, entry_size);
		uint64_t target = 0;
		if (entry)
			memcpy(&target, entry, entry_size);
		target = entry_size == sizeof(int32_t) ? table + (int32_t)target : target;
		if (target < scan->low || target >= scan->high)
			return is_its;
		if (target >= function.start && target < function.end) {
			set_mark(scan, MARK_TARGETED, target);
			is_its = true;
		}
	}
	return false;
}

static int ascending(const void *a, const void *b)
{
	return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

// Gives how many it found.
static int mark_tables(struct code_scan *scan, struct address_range function)
{
	int found = 0;
	vec_sort(&scan->tables, ascending);
	vec_each (table, &scan->tables)
		if (table == scan->tables.items || table[-1] != *table) {
			bool is_relative = mark_table_targets(scan, *table, sizeof(int32_t), function);
			found += mark_table_targets(scan, *table, sizeof(uint64_t), function) || is_relative;
		}
	return found;
}

static bool is_wrgsbase(const struct instruction *instruction)
{
	return instruction->opcode == (OPCODE_0F | 0xae) && instruction->has_repeat_prefix &&
	       instruction->reg == 3 && instruction->rm_register != NO_REG;
}

unsigned scan_function(struct code_scan *scan, struct address_range function, uint64_t limit)
{
	size_t size = function.end - function.start;
	const uint8_t *code = function.start >= scan->low && function.end <= scan->high
				      ? image_bytes_at(scan->image, function.start, size)
				      : NULL;
	if (!code || !size)
		return TRAIT_UNDECODABLE;
	set_mark(scan, MARK_ENTERED, function.start);
	scan->tables.count = 0;
	size_t readable = scan->image->bytes + scan->image->size - code;
	uint64_t gaps[64];
	unsigned traits = 0, gap_count = 0;
	int unexplained_jumps = 0;
	bool writes_gs = false, falls_off = true;
	struct instruction instruction;
	for (size_t offset = 0; offset < size; offset += instruction.length) {
		if (!x86_skim(code + offset, readable - offset, &instruction) ||
		    instruction.length > size - offset)
			return TRAIT_UNDECODABLE;
		if (is_padding(&instruction)) {
			if (!falls_off && gap_count < COUNT_OF(gaps))
				gaps[gap_count++] = function.start + offset;
			falls_off |= has_mark(scan, MARK_TARGETED, function.start + offset);
			continue;
		}
		traits |= mark_references(scan, &instruction, function.start + offset, function);
		unexplained_jumps += instruction.flow == FLOW_INDIRECT_JUMP;
		writes_gs |= is_wrgsbase(&instruction);
		falls_off = !flow_ends_block(instruction.flow);
	}
	scan->writes_gs |= writes_gs;
	if (traits & TRAIT_JUMPS_INDIRECTLY)
		unexplained_jumps -= mark_tables(scan, function);
	// A jump table that was not found may lead to what looks like padding.
	for (unsigned i = 0; i < gap_count && !(traits & TRAIT_JUMPS_INDIRECTLY); i++)
		mark_padding(scan, gaps[i], function.end);
	if (!falls_off)
		mark_padding(scan, function.end, MIN(limit, scan->high));
	return traits | (unexplained_jumps > 0 ? TRAIT_HIDDEN_TARGETS : 0);
}

bool scan_find_function(const struct code_scan *scan, uint64_t address, struct address_range *function)
{
	struct frame_table frames = image_frame_table(scan->image);
	bool is_framed = frame_table_find(&frames, address, function);
	// Reading the symbols would take most of the time that a module's hooks do. musl has hardly any
	// tables.
	bool lacks_frames = frames.count <= (scan->high - scan->low) / CODE_PER_FRAME;
	const struct symbol *symbol =
		scan->traits || lacks_frames ? image_symbol_at(scan->image, address) : NULL;
	if (symbol)
		*function = (struct address_range){ symbol->address, symbol->address + symbol->size };
	return symbol || is_framed;
}

bool scan_host(struct code_scan *scan, uint64_t address, struct address_range *function, unsigned *traits)
{
	if (!scan_find_function(scan, address, function))
		return false;
	*traits = scan_function(scan, *function, roundup(function->end, 16));
	// The code that it jumps to may jump back, and has not been read.
	if (!scan->traits && *traits & TRAIT_JUMPS_OUT)
		*traits |= TRAIT_HIDDEN_TARGETS;
	const struct symbol *symbol = scan->traits ? image_symbol_at(scan->image, address) : NULL;
	return !(*traits & TRAIT_UNDECODABLE) && !(symbol && traits_of(scan, symbol) & TRAIT_MAY_BE_COPIED);
}
