#include "binary/x86_frame.h"

#include <string.h>
#include <sys/param.h>

#include "x86/skim.h"

enum { MOST_INSTRUCTIONS = 4096, MOST_BRANCHES = 128, WINDOW_SIZE = 1024, LONGEST_INSTRUCTION = 15 };
enum { PUSH = 0x50, POP = 0x58, PUSH_FLAGS = 0x9c, POP_FLAGS = 0x9d, LEAVE = 0xc9 };
enum { ADD = 0, SUB = 5, CMP = 7 }; // extensions of the opcodes 0x81 and 0x83

// The registers that a caller gets back: rsp, and then as in a rule's `saved_at`.
enum { KEPT = SAVED_REGISTERS, KEPT_RSP = 0, KEPT_RBP = 2 };
static const struct {
	uint8_t reg, dwarf;
} kept[KEPT] = { { RSP, DWARF_RSP }, { RBX, DWARF_RBX }, { RBP, DWARF_RBP }, { R12, 12 },
		 { R13, 13 },        { R14, 14 },        { R15, 15 } };

// A place on the stack, from what a kept register held when the search began, or from the word that rsp was
// then loaded with.
enum { READ_WORD = NO_REG + 1 };
struct slot {
	uint8_t base; // NO_REG if it is unknown
	int32_t offset;
};

struct kept_register {
	struct slot given; // the address that it was last given
	bool is_loaded;    // since then, from `loaded`
	struct slot loaded;
	struct slot saved; // where its first value was put
};

struct path {
	uint64_t address;
	struct kept_register registers[KEPT];
	struct slot read_word;
	struct slot rsp_at_call; // the highest
};

struct search {
	const struct bare_code *code;
	uint8_t window[WINDOW_SIZE];
	uint64_t window_start;
	size_t window_size, instructions;
	struct path branches[MOST_BRANCHES]; // all that were met; the first `followed` are done
	size_t count, followed;
	struct frame_rule tail_call;
};

static const struct slot unknown = { NO_REG };

static struct slot plus(struct slot slot, int64_t bytes)
{
	return __builtin_add_overflow(slot.offset, bytes, &slot.offset) ? unknown : slot;
}

static bool is_same(struct slot a, struct slot b)
{
	return a.base != NO_REG && a.base == b.base && a.offset == b.offset;
}

// KEPT for any other register.
static size_t index_of(uint8_t reg)
{
	size_t index = 0;
	while (index < KEPT && kept[index].reg != reg)
		index++;
	return index;
}

static struct slot value_of(const struct path *path, uint8_t reg)
{
	size_t index = index_of(reg);
	return index < KEPT && !path->registers[index].is_loaded ? path->registers[index].given : unknown;
}

static void assign(struct path *path, uint8_t reg, struct slot value)
{
	size_t index = index_of(reg);
	if (index < KEPT) {
		path->registers[index].given = value;
		path->registers[index].is_loaded = false;
	}
}

static void store(struct path *path, struct slot slot, uint8_t reg)
{
	if (reg != RSP && is_same(value_of(path, reg), (struct slot){ reg }))
		path->registers[index_of(reg)].saved = slot;
}

static void load(struct path *path, uint8_t reg, struct slot slot)
{
	size_t index = index_of(reg);
	if (index == KEPT)
		return;
	if (reg == RSP) {
		bool is_readable = index_of(slot.base) < KEPT && slot.offset == (int16_t)slot.offset &&
				   path->read_word.base == NO_REG;
		path->read_word = is_readable ? slot : path->read_word;
		assign(path, RSP, is_readable ? (struct slot){ READ_WORD } : unknown);
	} else if (is_same(slot, path->registers[index].saved)) {
		assign(path, reg, (struct slot){ reg });
	} else {
		path->registers[index].is_loaded = true;
		path->registers[index].loaded = slot;
	}
}

static void move_rsp(struct path *path, int64_t bytes)
{
	assign(path, RSP, plus(value_of(path, RSP), bytes));
}

static void push(struct path *path, uint8_t reg)
{
	move_rsp(path, -8);
	store(path, value_of(path, RSP), reg);
}

static void pop(struct path *path, uint8_t reg)
{
	struct slot top = value_of(path, RSP);
	move_rsp(path, 8);
	load(path, reg, top);
}

static void move_or_compute(struct path *path, const struct instruction *it)
{
	struct slot operand = plus(value_of(path, it->base), it->displacement);
	bool has_memory = it->rm_register == NO_REG;
	switch (it->opcode) {
	case 0x89:
		if (has_memory)
			store(path, operand, it->reg);
		assign(path, it->rm_register, value_of(path, it->reg));
		break;
	case 0x8b:
		if (has_memory)
			load(path, it->reg, operand);
		else
			assign(path, it->reg, value_of(path, it->rm_register));
		break;
	case 0x8d:
		assign(path, it->reg, operand);
		break;
	case 0x81:
	case 0x83:
		operand = value_of(path, it->rm_register);
		if (it->reg != CMP)
			assign(path, it->rm_register,
			       it->reg == ADD   ? plus(operand, it->immediate)
			       : it->reg == SUB ? plus(operand, -(int64_t)it->immediate)
						: unknown);
		break;
	case 0x01: // add and sub of a register
	case 0x29:
		assign(path, it->rm_register, unknown);
		break;
	case 0x03:
	case 0x2b:
		assign(path, it->reg, unknown);
		break;
	default:
		break;
	}
}

// Only what builds frames and takes them down. Code that uses a kept register otherwise reloads it in the
// end.
static void execute(struct path *path, const struct instruction *it)
{
	uint8_t named = (it->opcode & 7) | (it->rex & 1) << 3;
	if ((it->opcode & ~7) == PUSH) {
		push(path, named);
	} else if ((it->opcode & ~7) == POP) {
		pop(path, named);
	} else if (it->opcode == PUSH_FLAGS || it->opcode == 0x68 || it->opcode == 0x6a ||
		   (it->opcode == 0xff && it->reg == 6)) {
		push(path, NO_REG);
	} else if (it->opcode == POP_FLAGS || it->opcode == 0x8f) {
		pop(path, NO_REG);
	} else if (it->opcode == LEAVE) {
		assign(path, RSP,
		       path->registers[KEPT_RBP].given); // If it was loaded, that only restored it.
		pop(path, RBP);
	} else if (it->rex & REX_W) {
		move_or_compute(path, it);
	}
}

// From the CFA; 0 if the register was not loaded from the frame.
static int16_t saved_at(const struct kept_register *reg, struct slot cfa)
{
	int64_t offset = (int64_t)reg->loaded.offset - cfa.offset;
	return reg->is_loaded && reg->loaded.base == cfa.base && offset == (int16_t)offset ? offset : 0;
}

// The path's next instruction returns.
static struct frame_rule rule_at_exit(const struct path *path)
{
	struct slot cfa = plus(value_of(path, RSP), 8);
	if (cfa.base == NO_REG || cfa.offset <= 0)
		return (struct frame_rule){ .kind = RULE_NONE };
	bool reads = cfa.base == READ_WORD;
	struct frame_rule rule = { .cfa_register =
					   kept[index_of(reads ? path->read_word.base : cfa.base)].dwarf,
				   .read_at = reads ? path->read_word.offset : 0,
				   .cfa_offset = cfa.offset,
				   .saved_at = { -8 } };
	for (size_t i = KEPT_RSP + 1; i < KEPT; i++)
		rule.saved_at[i] = saved_at(&path->registers[i], cfa);
	bool knows_rbp = rule.saved_at[KEPT_RBP] || is_same(value_of(path, RBP), (struct slot){ RBP });
	rule.kind = !knows_rbp ? RULE_NONE : reads ? RULE_READ_OFFSETS : RULE_OFFSETS;
	return rule;
}

// After rsp has come from another register, the jump is more likely to be a return of the code's own kind.
static struct frame_rule rule_at_tail_call(const struct path *path)
{
	uint8_t base = value_of(path, RSP).base;
	return base == RSP || base == RBP ? rule_at_exit(path) : (struct frame_rule){ .kind = RULE_NONE };
}

static struct frame_rule rule_of_whole_frame(struct path path, uint32_t frame_size)
{
	move_rsp(&path, (int64_t)frame_size - 16);
	pop(&path, RBP);
	return rule_at_exit(&path);
}

static struct path path_from(uint64_t address)
{
	struct path path = { address, .read_word = unknown, .rsp_at_call = unknown };
	for (size_t i = 0; i < KEPT; i++)
		path.registers[i] = (struct kept_register){ .given = { kept[i].reg }, .saved = unknown };
	return path;
}

struct frame_rule x86_whole_frame_rule(uint32_t frame_size)
{
	return rule_of_whole_frame(path_from(0), frame_size);
}

static bool is_within(const struct bare_code *code, uint64_t address)
{
	return address >= code->start && address < code->end;
}

static bool fetch(struct search *search, uint64_t address, struct instruction *instruction)
{
	if (!is_within(search->code, address) || search->instructions++ >= MOST_INSTRUCTIONS)
		return false;
	const struct bare_code *code = search->code;
	if (code->bytes)
		return x86_skim(code->bytes + (address - code->start), code->end - address, instruction);
	uint64_t at = address - search->window_start;
	if (at >= search->window_size || search->window_size - at < LONGEST_INSTRUCTION) {
		ssize_t size = pread(code->memory, search->window, WINDOW_SIZE, (off_t)address);
		search->window_start = address;
		search->window_size = MAX(size, 0);
		at = 0;
	}
	return x86_skim(search->window + at, search->window_size - at, instruction);
}

static void add_branch(struct search *search, struct path path, uint64_t target)
{
	for (size_t i = 0; i < search->count; i++)
		if (search->branches[i].address == target)
			return;
	path.address = target;
	if (search->count < MOST_BRANCHES && is_within(search->code, target))
		search->branches[search->count++] = path;
}

// Then the call before it may be one that never returns.
static bool may_start_function(const struct instruction *it)
{
	return is_padding(it) || it->opcode == OPCODE_ENDBR || (it->opcode & ~7) == PUSH ||
	       ((it->opcode | 2) == 0x83 && it->reg == SUB && it->rm_register == RSP);
}

// A function that calls has a frame, which it takes down before it returns. So a return with no more taken
// down than at some call is that of the next function.
static bool is_within_frame(const struct path *path)
{
	struct slot rsp = value_of(path, RSP);
	return rsp.base == path->rsp_at_call.base && rsp.offset <= path->rsp_at_call.offset;
}

static struct frame_rule follow(struct search *search, struct path path)
{
	const struct bare_code *code = search->code;
	struct instruction it = { 0 };
	for (; !flow_ends_block(it.flow); path.address += it.length) {
		if (code->has_whole_frame &&
		    code->has_whole_frame(code->context, path.address, flow_is_call(it.flow)))
			return rule_of_whole_frame(path, code->frame_size);
		bool after_call = search->instructions ? flow_is_call(it.flow) : code->is_after_call;
		if (!fetch(search, path.address, &it) || it.opcode == 0xcc ||
		    (code->holds_others && after_call && may_start_function(&it)))
			break;
		if (after_call && !is_within_frame(&path))
			path.rsp_at_call = value_of(&path, RSP);
		if (it.flow == FLOW_RETURN && code->holds_others && is_within_frame(&path))
			break;
		if (it.flow == FLOW_RETURN)
			return rule_at_exit(&path);
		execute(&path, &it);
		uint64_t target = branch_target(&it, path.address);
		bool leaves =
			it.flow == FLOW_INDIRECT_JUMP || (it.flow == FLOW_JUMP && !is_within(code, target));
		if (leaves && !code->holds_others && search->tail_call.kind == RULE_NONE)
			search->tail_call = rule_at_tail_call(&path);
		// The way out of an unrolled kernel is thousands of instructions long, but for its shortcuts.
		bool skips = code->bytes && flow_is_direct(it.flow) && !flow_is_call(it.flow) &&
			     target > path.address && is_within(code, target);
		if (skips) {
			if (it.flow == FLOW_BRANCH)
				add_branch(search, path, path.address + it.length);
			path.address = target;
			it = (struct instruction){ 0 };
		} else if (it.flow == FLOW_JUMP || it.flow == FLOW_BRANCH) {
			add_branch(search, path, target);
		}
	}
	return (struct frame_rule){ .kind = RULE_NONE };
}

struct frame_rule x86_frame_rule(const struct bare_code *code, uint64_t address)
{
	struct search search = { .code = code };
	add_branch(&search, path_from(address), address);
	while (search.followed < search.count) {
		struct frame_rule rule = follow(&search, search.branches[search.followed++]);
		if (rule.kind != RULE_NONE)
			return rule;
	}
	return search.tail_call;
}

bool x86_ends_in_call(const uint8_t *end)
{
	for (int length = 2; length <= LONGEST_CALL; length++)
		if (end[-length] == 0xff && (end[1 - length] & 0x38) == 0x10)
			return true;
	return end[-5] == 0xe8;
}

bool x86_calls(int memory, uint64_t return_address, uint64_t target)
{
	struct __attribute__((packed)) {
		uint64_t far; // of movabs, before a call of three bytes
		uint8_t call[3];
	} code;
	int32_t distance;
	if (pread(memory, &code, sizeof(code), (off_t)(return_address - sizeof(code))) != sizeof(code))
		return false;
	memcpy(&distance, (const uint8_t *)(&code + 1) - sizeof(distance), sizeof(distance));
	return code.far == target || return_address + distance == target;
}
