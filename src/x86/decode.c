#include "x86/decode.h"

#include <Zydis/Zydis.h>
#include <string.h>

bool x86_decode_shape(const uint8_t *code, size_t size, struct instruction *instruction)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecodedInstruction decoded;
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, &decoded)))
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
