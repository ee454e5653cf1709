#include "binary/x86_frame.h"

#include <string.h>
#include <sys/param.h>

#include "x86/skim.h"

enum { MOST_INSTRUCTIONS = 4096, MOST_BRANCHES = 128, WINDOW_SIZE = 1024, LONGEST_INSTRUCTION = 15 };

// A place on the stack, from what a register held when the search began.
struct slot {
	uint8_t base; // RSP, RBP, or NO_REG if it is unknown
	int64_t offset;
};

struct path {
	uint64_t address;
	struct slot rsp, rbp; // the addresses that they were last given
	bool rbp_is_loaded;   // since then, from `loaded_rbp`
	struct slot loaded_rbp, saved_rbp;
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

static const struct slot unknown = { NO_REG }, first_rbp = { RBP };

static struct slot plus(struct slot slot, int64_t bytes)
{
	return (struct slot){ slot.base, slot.offset + bytes };
}

static bool is_same(struct slot a, struct slot b)
{
	return a.base != NO_REG && a.base == b.base && a.offset == b.offset;
}

static struct slot value_of(const struct path *path, uint8_t reg)
{
	return reg == RSP ? path->rsp : reg == RBP && !path->rbp_is_loaded ? path->rbp : unknown;
}

static void assign(struct path *path, uint8_t reg, struct slot value)
{
	if (reg == RSP)
		path->rsp = value;
	if (reg == RBP) {
		path->rbp = value;
		path->rbp_is_loaded = false;
	}
}

static void store(struct path *path, struct slot slot, uint8_t reg)
{
	if (reg == RBP && is_same(value_of(path, RBP), first_rbp))
		path->saved_rbp = slot;
}

static void load(struct path *path, uint8_t reg, struct slot slot)
{
	if (reg == RBP && !is_same(slot, path->saved_rbp)) {
		path->rbp_is_loaded = true;
		path->loaded_rbp = slot;
	} else {
		assign(path, reg, reg == RBP ? first_rbp : unknown);
	}
}

static void push(struct path *path, uint8_t reg)
{
	path->rsp = plus(path->rsp, -8);
	store(path, path->rsp, reg);
}

static void pop(struct path *path, uint8_t reg)
{
	load(path, reg, path->rsp);
	path->rsp = plus(path->rsp, 8);
}

static void move_or_compute(struct path *path, const struct instruction *it)
{
	enum { ADD = 0, SUB = 5, CMP = 7 };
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

// Only what builds frames and takes them down. Code that uses rbp for anything else reloads it in the end.
static void execute(struct path *path, const struct instruction *it)
{
	enum { PUSH = 0x50, POP = 0x58, PUSH_FLAGS = 0x9c, POP_FLAGS = 0x9d, LEAVE = 0xc9 };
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
		path->rsp = path->rbp; // If it was loaded, that only restored it.
		pop(path, RBP);
	} else if (it->rex & REX_W) {
		move_or_compute(path, it);
	}
}

// The path's next instruction returns.
static struct frame_rule rule_at_exit(const struct path *path)
{
	struct slot cfa = plus(path->rsp, 8);
	int64_t rbp_at = path->rbp_is_loaded ? path->loaded_rbp.offset - cfa.offset : 0;
	bool knows_rbp =
		path->rbp_is_loaded ? path->loaded_rbp.base == cfa.base : is_same(path->rbp, first_rbp);
	if (cfa.base == NO_REG || cfa.offset <= 0 || cfa.offset > INT32_MAX || !knows_rbp ||
	    rbp_at != (int16_t)rbp_at)
		return (struct frame_rule){ .kind = RULE_NONE };
	return (struct frame_rule){ .kind = RULE_OFFSETS,
				    .cfa_register = cfa.base == RSP ? DWARF_RSP : DWARF_RBP,
				    .cfa_offset = (int32_t)cfa.offset,
				    .saved_at = { -8, 0, (int16_t)rbp_at } };
}

static struct frame_rule rule_of_whole_frame(struct path path, uint32_t frame_size)
{
	path.rsp = plus(path.rsp, (int64_t)frame_size - 16);
	pop(&path, RBP);
	return rule_at_exit(&path);
}

static struct path path_from(uint64_t address)
{
	return (struct path){ address, .rsp = { RSP }, .rbp = first_rbp, .saved_rbp = unknown };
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

static struct frame_rule follow(struct search *search, struct path path)
{
	const struct bare_code *code = search->code;
	struct instruction it = { 0 };
	for (; !flow_ends_block(it.flow); path.address += it.length) {
		if (code->has_whole_frame &&
		    code->has_whole_frame(code->context, path.address, flow_is_call(it.flow)))
			return rule_of_whole_frame(path, code->frame_size);
		if (!fetch(search, path.address, &it) || it.opcode == 0xcc)
			break;
		if (it.flow == FLOW_RETURN)
			return rule_at_exit(&path);
		execute(&path, &it);
		uint64_t target = branch_target(&it, path.address);
		bool leaves =
			it.flow == FLOW_INDIRECT_JUMP || (it.flow == FLOW_JUMP && !is_within(code, target));
		if (leaves && search->tail_call.kind == RULE_NONE)
			search->tail_call = rule_at_exit(&path);
		if (it.flow == FLOW_JUMP || it.flow == FLOW_BRANCH)
			add_branch(search, path, target);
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
