#include "x86/relocate.h"

static bool is_counting_branch(const struct instruction *instruction)
{
	return instruction->opcode >= 0xe0 && instruction->opcode <= 0xe3; // loop, jrcxz: no long form
}

bool x86_can_relocate(const struct instruction *instruction)
{
	bool near = (instruction->reg & 7) == 2;
	if (instruction->flow == FLOW_INDIRECT_CALL) // The push would move what rsp points to.
		return near && (instruction->rm_register != NO_REG
					? instruction->rm_register != RSP
					: instruction->rip_relative_at ||
						  (instruction->base != RSP && instruction->base != NO_REG));
	// A signal handler would be told the wrong address for a trap that has already completed.
	return instruction->opcode != 0xcc && instruction->opcode != 0xcd &&
	       !(instruction->opcode == 0xc7 && instruction->flow == FLOW_BRANCH);
}

size_t x86_relocated_size(const struct instruction *instruction)
{
	switch (instruction->flow) {
	case FLOW_JUMP:
		return 5;
	case FLOW_BRANCH:
		return is_counting_branch(instruction) ? instruction->length + 7 : 6;
	case FLOW_CALL:
		return RELOCATED_PUSH_SIZE + 5 + 8;
	case FLOW_INDIRECT_CALL:
		return RELOCATED_PUSH_SIZE + instruction->length + 8;
	default:
		return instruction->length;
	}
}

static void copy(struct code *code, const uint8_t *bytes, const struct instruction *instruction,
		 uint64_t address)
{
	uint64_t start = code_here(code);
	emit_bytes(code, bytes, instruction->length);
	if (instruction->rip_relative_at)
		set_relative(code, start + instruction->rip_relative_at, code_here(code),
			     address + instruction->length + instruction->displacement);
}

static void relocate_call(struct code *code, const uint8_t *bytes, const struct instruction *instruction,
			  uint64_t address, uint64_t target)
{
	uint64_t literal = code_here(code) + x86_relocated_size(instruction) - 8;
	emit(code, 0xff, 0x35); // push literal(%rip)
	emit_relative(code, literal);
	if (instruction->flow == FLOW_CALL) {
		emit_jump(code, target);
	} else {
		uint8_t jump[16];
		memcpy(jump, bytes, instruction->length);
		uint8_t *modrm = (uint8_t *)memchr(jump, 0xff, instruction->length) + 1;
		*modrm += 2 << 3; // call is extension 2, jmp 4
		copy(code, jump, instruction, address);
	}
	emit_u64(code, address + instruction->length);
}

void x86_relocate(struct code *code, const uint8_t *bytes, const struct instruction *instruction,
		  uint64_t address, uint64_t target)
{
	if (flow_is_call(instruction->flow)) {
		relocate_call(code, bytes, instruction, address, target);
	} else if (instruction->flow == FLOW_JUMP) {
		emit_jump(code, target);
	} else if (is_counting_branch(instruction)) {
		emit_bytes(code, bytes, instruction->length - 1);
		emit(code, 2, 0xeb, 5); // if taken, past the short jump that skips the long one
		emit_jump(code, target);
	} else if (instruction->flow == FLOW_BRANCH) {
		emit(code, 0x0f, 0x80 | (instruction->opcode & 0xf));
		emit_relative(code, target);
	} else {
		copy(code, bytes, instruction, address);
	}
}
