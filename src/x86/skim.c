#include "x86/skim.h"

#include <string.h>

#include "x86/decode.h"

enum { LONGEST = 15 };

// What follows each opcode, sixteen to a row:
//   .  nothing     b  a byte     w  a word     z  a word or doubleword     v  the same, or a quadword
//   m  ModRM       B, Z  ModRM, then as b and z     t, T  ModRM, then as b and z for TEST only
//   p  it is a prefix     r  REX     x  an escape or VEX     ?  ask Zydis
// clang-format off
static const char one_byte_forms[] =
	"mmmmbz??mmmmbz?x" "mmmmbz??mmmmbz??" "mmmmbzp?mmmmbzp?" "mmmmbzp?mmmmbzp?"
	"rrrrrrrrrrrrrrrr" "................" "??xmppppzZbB...." "bbbbbbbbbbbbbbbb"
	"BZ?Bmmmmmmmmmmm?" "..........?....." "????....bz......" "bbbbbbbbvvvvvvvv"
	"BBw.xxBZ?.w..b?." "mmmm???.mmmmmmmm" "bbbbbbbbzz?b...." "p.pp..tT......mm";
static const char two_byte_forms[] =
	"mmmm?.....?.?m??" "mmmmmmmmmmmmmmmm" "????????mmmmmmmm" "......?.x?x?????"
	"mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.????mmmm"
	"zzzzzzzzzzzzzzzz" "mmmmmmmmmmmmmmmm" "...mBm??...mBmmm" "mmmmmmmmmmBmmmmm"
	"mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";

static const uint8_t direct_flows[OPCODE_OTHER + 1] = {
	[0x70 ... 0x7f] = FLOW_BRANCH, [0xe0 ... 0xe3] = FLOW_BRANCH, [0x180 ... 0x18f] = FLOW_BRANCH,
	[0xe8] = FLOW_CALL, [0xe9] = FLOW_JUMP, [0xeb] = FLOW_JUMP,
	[0xc2] = FLOW_RETURN, [0xc3] = FLOW_RETURN, [0xca] = FLOW_RETURN, [0xcb] = FLOW_RETURN, [0xcf] = FLOW_RETURN,
	[0xf4] = FLOW_TRAP, [0x10b] = FLOW_TRAP,
};
// clang-format on

static inline int32_t read_signed(const uint8_t *at, unsigned size)
{
	int32_t value;
	memcpy(&value, at, sizeof(value));
	return size == 1 ? (int8_t)value : size == 2 ? (int16_t)value : size ? value : 0;
}

static inline const uint8_t *read_modrm(const uint8_t *code, const uint8_t *at,
					struct instruction *instruction)
{
	unsigned mode = *at >> 6, rm = *at & 7, high = (instruction->rex & 1) << 3;
	instruction->reg = (*at++ >> 3 & 7) | (instruction->rex & 4) << 1;
	if (mode == 3) {
		instruction->rm_register = rm | high;
		return at;
	}
	bool has_sib = rm == RSP, indexed = has_sib && ((*at >> 3 & 7) != RSP || instruction->rex & 2);
	if (has_sib)
		rm = *at++ & 7;
	bool baseless = mode == 0 && rm == RBP;
	if (baseless && !has_sib)
		instruction->rip_relative_at = at - code;
	if (!baseless && !indexed)
		instruction->base = rm | high;
	unsigned size = baseless || mode == 2 ? 4 : mode;
	instruction->displacement = read_signed(at, size);
	return at + size;
}

// Reads the rest of an opcode whose first byte, at[-1], is an escape. Gives its form.
static char read_long_opcode(const uint8_t **cursor, struct instruction *instruction)
{
	const uint8_t *at = *cursor;
	unsigned first = at[-1], map;
	if (first == 0x0f && *at != 0x38 && *at != 0x3a) {
		instruction->opcode = OPCODE_0F | *at;
		return two_byte_forms[*(*cursor)++];
	}
	if (first == 0x0f) {
		map = *at++ == 0x38 ? 2 : 3;
	} else if (first == 0xc5) {
		map = 1;
		at++;
	} else {
		map = *at & (first == 0x62 ? 0x0f : 0x1f);
		instruction->rex = ~*at >> 5 & 7;
		at += first == 0x62 ? 3 : 2;
	}
	instruction->opcode = OPCODE_OTHER;
	char legacy = two_byte_forms[*at];
	*cursor = at + 1;
	if (map == 1)
		return legacy == 'B' || *at == 0x77 ? legacy : 'm';
	return map == 2 ? 'm' : map == 3 ? 'B' : '?';
}

// May read well past the instruction.
static inline bool skim_padded(const uint8_t *code, struct instruction *instruction)
{
	*instruction = (struct instruction){ .reg = NO_REG, .rm_register = NO_REG, .base = NO_REG };
	const uint8_t *at = code;
	unsigned full_size = 4;
	char form;
	while ((form = one_byte_forms[*at]) == 'p' || form == 'r') {
		instruction->rex = form == 'r' ? *at : 0;
		instruction->has_repeat_prefix |= *at == 0xf3;
		full_size = *at == 0x66 ? 2 : full_size;
		if (++at == code + LONGEST)
			return false;
	}
	instruction->opcode = *at++;
	if (form == 'x')
		form = read_long_opcode(&at, instruction);
	if (form == '?')
		return x86_decode_shape(code, LONGEST, instruction);
	if (form == 'm' || (form >= 'A' && form <= 'Z') || form == 't')
		at = read_modrm(code, at, instruction);

	unsigned opcode = instruction->opcode, extension = instruction->reg & 7, size = 0;
	instruction->flow = direct_flows[opcode];
	if (instruction->rex & REX_W || instruction->flow)
		full_size = 4;
	if (form == 'b' || form == 'B' || (form == 't' && extension < 2))
		size = 1;
	else if (form == 'z' || form == 'Z' || (form == 'T' && extension < 2))
		size = full_size;
	else if (form == 'v')
		size = instruction->rex & REX_W ? 8 : full_size;
	else if (form == 'w')
		size = 2;
	instruction->immediate = read_signed(at, size);
	instruction->length = at + size - code;
	if (opcode == 0xff && extension >= 2 && extension <= 5)
		instruction->flow = extension < 4 ? FLOW_INDIRECT_CALL : FLOW_INDIRECT_JUMP;
	if (opcode == 0xc7 && extension == 7) // xbegin
		instruction->flow = FLOW_BRANCH;
	return instruction->length <= LONGEST;
}

bool x86_skim(const uint8_t *code, size_t size, struct instruction *instruction)
{
	uint8_t padded[2 * LONGEST + 6];
	if (size < sizeof(padded)) {
		memset(padded, 0, sizeof(padded));
		code = memcpy(padded, code, size);
	}
	return skim_padded(code, instruction) && instruction->length <= size;
}
