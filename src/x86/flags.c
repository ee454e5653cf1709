#include "x86/flags.h"

enum { ADC = 2, SBB = 3, RCL = 2, RCR = 3, NEG = 3 };

static enum flags_use arithmetic(unsigned operation)
{
	return operation == ADC || operation == SBB ? FLAGS_NEEDED : FLAGS_OVERWRITTEN;
}

enum flags_use x86_flags_use(const struct instruction *instruction)
{
	unsigned opcode = instruction->opcode, extension = instruction->reg & 7;
	switch (opcode) {
	case 0x00 ... 0x3f:
		return arithmetic(opcode >> 3);
	case 0x80 ... 0x83:
		return arithmetic(extension);
	case 0x84 ... 0x85: // test
	case 0xa8 ... 0xa9:
	case OPCODE_0F | 0x2e ... OPCODE_0F | 0x2f: // comisd
		return FLAGS_OVERWRITTEN;
	case 0xf6 ... 0xf7: // test, and then not, neg, mul and div
		return !extension || extension == NEG ? FLAGS_OVERWRITTEN : FLAGS_UNREAD;
	case 0xc0 ... 0xc1: // shifts, which write nothing if by zero
	case 0xd0 ... 0xd3:
		return extension == RCL || extension == RCR ? FLAGS_NEEDED : FLAGS_UNREAD;
	case 0x50 ... 0x6b: // push, pop, movslq, imul
	case 0x86 ... 0x99: // xchg, mov, lea, nop, cltq
	case 0xb0 ... 0xbf: // mov
	case 0xc6 ... 0xc7:
	case OPCODE_0F | 0x10 ... OPCODE_0F | 0x2d: // SSE, endbr64
	case OPCODE_0F | 0x50 ... OPCODE_0F | 0x7f:
	case OPCODE_0F | 0xd0 ... OPCODE_0F | 0xfe:
	case OPCODE_0F | 0xaf:                      // imul
	case OPCODE_0F | 0xb6 ... OPCODE_0F | 0xbf: // movzbl, popcnt, bsf, movswl
		return instruction->flow ? FLAGS_NEEDED : FLAGS_UNREAD;
	default:
		return FLAGS_NEEDED;
	}
}
