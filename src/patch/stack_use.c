#include "patch/stack_use.h"

#include <string.h>

enum {
	UNKNOWN = INT32_MIN,
	ADD_IMMEDIATE = 0,
	SUB_IMMEDIATE = 5,
	MOV_TO_RM = 0x89,
	MOV_FROM_RM = 0x8b,
	LEA = 0x8d,
	LEAVE = 0xc9,
};

void stack_use_begin(struct stack_use *use, size_t function_size)
{
	*use = (struct stack_use){ .frame_pointer_depth = UNKNOWN, .depth_at = use->depth_at };
	vec_reserve(&use->depth_at, function_size);
	use->depth_at.count = function_size;
	memset(use->depth_at.items, 0, function_size * sizeof(int32_t));
}

static int32_t moved(int32_t depth, int64_t by)
{
	return depth == UNKNOWN || depth + by != (int32_t)(depth + by) ? UNKNOWN : (int32_t)(depth + by);
}

static int32_t depth_of(const struct stack_use *use, unsigned reg)
{
	return reg == RSP ? use->depth : reg == RBP ? use->frame_pointer_depth : UNKNOWN;
}

static void note_memory_operand(struct stack_use *use, const struct instruction *instruction)
{
	int32_t base = depth_of(use, instruction->base);
	bool is_fence = instruction->opcode == 0x83 && !instruction->immediate; // lock or $0,(%rsp)
	if (base != UNKNOWN && instruction->displacement == base && instruction->opcode != OPCODE_OTHER &&
	    !is_fence)
		use->touches_return_address = true;
	if (instruction->opcode == MOV_TO_RM && instruction->reg == RBP && use->frame_pointer_depth == 8)
		use->copied_frame_pointer = true;
	if (instruction->opcode != MOV_FROM_RM || !(instruction->rex & REX_W))
		return;
	if (instruction->base == RBP && base == 8 && instruction->displacement == 0)
		use->copied_frame_pointer = use->chased_pointer = true;
	if (base == UNKNOWN && use->copied_frame_pointer) {
		use->chased_pointer |= instruction->displacement == 0;
		use->read_second_word |= instruction->displacement == 8;
	}
	use->walks_frames |= use->chased_pointer && use->read_second_word;
}

// `to` becomes `from` plus `offset`.
static void note_copy(struct stack_use *use, unsigned to, unsigned from, int32_t offset)
{
	int32_t depth = moved(depth_of(use, from), -(int64_t)offset);
	if (to == RSP) {
		use->depth = depth;
		use->touches_return_address |= depth == UNKNOWN && use->frame_pointer_depth == UNKNOWN;
	} else if (to == RBP && from == RSP && use->frame_pointer_depth == UNKNOWN) {
		use->frame_pointer_depth = depth;
		use->touches_return_address |=
			depth == UNKNOWN; // a realigned frame, with a copy of the address
	} else if (from == RSP && depth == 0) {
		use->touches_return_address = true;
	} else if (from == RBP && depth == 8) {
		use->copied_frame_pointer = true;
		use->walks_frames |= to == RDI || to == RSI; // It has a callee do that.
	}
}

static void note_arithmetic(struct stack_use *use, const struct instruction *instruction)
{
	unsigned opcode = instruction->opcode, extension = instruction->reg & 7;
	bool has_immediate = opcode == 0x81 || opcode == 0x83,
	     compares = has_immediate ? extension == 7 : opcode == 0x39;
	if (has_immediate && (extension == ADD_IMMEDIATE || extension == SUB_IMMEDIATE))
		use->depth = moved(use->depth,
				   (extension == SUB_IMMEDIATE ? 1 : -1) * (int64_t)instruction->immediate);
	else if (!compares && (has_immediate || opcode == 0x01 || opcode == 0x21 || opcode == 0x29))
		use->depth = UNKNOWN;
}

static void note_stack_pointer(struct stack_use *use, const struct instruction *instruction)
{
	unsigned opcode = instruction->opcode;
	bool wide = instruction->rex & REX_W;
	if ((opcode >= 0x50 && opcode <= 0x57) || opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
	    (opcode == 0xff && (instruction->reg & 7) == 6))
		use->depth = moved(use->depth, 8);
	else if ((opcode >= 0x58 && opcode <= 0x5f) || opcode == 0x8f || opcode == 0x9d)
		use->depth = moved(use->depth, -8);
	else if (opcode == LEAVE)
		use->depth = moved(use->frame_pointer_depth, -8);
	else if (wide && opcode == MOV_TO_RM && instruction->rm_register != NO_REG)
		note_copy(use, instruction->rm_register, instruction->reg, 0);
	else if (wide && opcode == MOV_FROM_RM)
		note_copy(use, instruction->reg, instruction->rm_register, 0);
	else if (wide && opcode == LEA)
		note_copy(use, instruction->reg, instruction->base, instruction->displacement);
	else if (wide && instruction->rm_register == RSP)
		note_arithmetic(use, instruction);
	if (use->depth < 0 && use->depth != UNKNOWN && !use->guessed)
		use->touches_return_address = true;
}

// Stored depths are made odd, to tell them from no record; a guess has its second bit set.
static void note_flow(struct stack_use *use, const struct instruction *instruction, size_t offset)
{
	size_t next = offset + instruction->length, target = next + instruction->immediate;
	bool jumps = instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;
	if (jumps && target < use->depth_at.count && (!use->guessed || !use->depth_at.items[target]))
		use->depth_at.items[target] = use->depth | 1 | use->guessed << 1;
	// Code that no branch leads to is a case of a switch or a landing pad, and those run in the full
	// frame.
	if (instruction->flow != FLOW_RETURN && instruction->flow != FLOW_JUMP && use->depth != 0 &&
	    !use->guessed)
		use->body_depth = use->depth;
	if (flow_ends_block(instruction->flow)) {
		use->depth = use->body_depth;
		use->guessed = true;
	}
}

void stack_use_step(struct stack_use *use, const struct instruction *instruction, size_t offset)
{
	int32_t recorded = use->depth_at.items[offset];
	if (recorded && (use->guessed || !(recorded & 2))) {
		use->depth = recorded & ~3;
		use->guessed = recorded & 2;
	}
	if (instruction->base != NO_REG && instruction->opcode != LEA && !is_padding(instruction))
		note_memory_operand(use, instruction);
	if (instruction->flow)
		note_flow(use, instruction, offset);
	else
		note_stack_pointer(use, instruction);
}
