#include "x86/decode.h"

#include <Zydis/Zydis.h>
#include <string.h>

static bool decode(const uint8_t *code, size_t size, ZydisDecodedInstruction *decoded)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, decoded));
}

bool x86_decode_shape(const uint8_t *code, size_t size, struct instruction *instruction)
{
	ZydisDecodedInstruction decoded;
	if (!decode(code, size, &decoded))
		return false;
	instruction->length = decoded.length;
	if (decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		instruction->opcode = OPCODE_OTHER;
	if (decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded.raw.modrm.mod == 0 &&
	    decoded.raw.modrm.rm == RBP) {
		instruction->rip_relative_at = decoded.raw.disp.offset;
		instruction->displacement = (int32_t)decoded.raw.disp.value;
	}
	return true;
}

enum flags_fate x86_flags_fate(const uint8_t *code, size_t size)
{
	// Not the carry: the probe's `inc` leaves it alone.
	ZydisAccessedFlagsMask left =
		ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;
	ZydisDecodedInstruction decoded;
	for (size_t at = 0; decode(code + at, size - at, &decoded); at += decoded.length) {
		const ZydisAccessedFlags *flags = decoded.cpu_flags;
		ZydisInstructionCategory category = decoded.meta.category;
		if (flags->tested & left && category != ZYDIS_CATEGORY_SYSCALL)
			return FLAGS_READ;
		// A shift by zero writes none.
		if (category != ZYDIS_CATEGORY_SHIFT && category != ZYDIS_CATEGORY_STRINGOP)
			left &= ~(flags->modified | flags->set_0 | flags->set_1 | flags->undefined);
		if (!left || category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET)
			return FLAGS_DEAD;
		if (category == ZYDIS_CATEGORY_UNCOND_BR || category == ZYDIS_CATEGORY_COND_BR)
			break;
	}
	return FLAGS_UNKNOWN;
}
