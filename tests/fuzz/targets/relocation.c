// A moved instruction has the size that was promised and, as Zydis reads it, reaches the same addresses.
#include <Zydis/Zydis.h>
#include <sys/param.h>

#include "fuzz.h"
#include "x86/decode.h"
#include "x86/relocate.h"
#include "x86/skim.h"

#define OLD_ADDRESS 0x7f0000401000

struct decoded {
	ZydisDecodedInstruction instruction;
	uint64_t reach; // what its relative operand stands for, or 0
	uint64_t end;
};

static bool decode(const uint8_t *bytes, size_t size, uint64_t address, struct decoded *decoded)
{
	ZydisDecoder decoder;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction *instruction = &decoded->instruction;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, instruction, operands)))
		return false;
	decoded->reach = 0;
	decoded->end = address + instruction->length;
	for (int i = 0; i < instruction->operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		bool is_relative =
			operand->type == ZYDIS_OPERAND_TYPE_MEMORY
				? operand->mem.base == ZYDIS_REGISTER_RIP ||
					  operand->mem.base == ZYDIS_REGISTER_EIP
				: operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative;
		if (is_relative)
			ZydisCalcAbsoluteAddress(instruction, operand, address, &decoded->reach);
	}
	return true;
}

static struct decoded decode_moved(const struct code *code, uint64_t address)
{
	struct decoded decoded;
	expect(address >= code->origin && address < code_here(code));
	expect(decode(code->bytes.items + (address - code->origin), code_here(code) - address, address,
		      &decoded));
	return decoded;
}

static void compare(const struct decoded *old, const struct code *code)
{
	struct decoded moved = decode_moved(code, code->origin);
	ZydisInstructionCategory category = old->instruction.meta.category;
	if (category == ZYDIS_CATEGORY_CALL) {
		expect(moved.instruction.mnemonic == ZYDIS_MNEMONIC_PUSH &&
		       moved.reach == code_here(code) - 8);
		expect(!memcmp(code->bytes.items + code->bytes.count - 8, &old->end, 8));
		moved = decode_moved(code, moved.end);
		expect(moved.instruction.mnemonic == ZYDIS_MNEMONIC_JMP);
	} else {
		expect(moved.instruction.mnemonic == old->instruction.mnemonic);
	}
	if (category == ZYDIS_CATEGORY_COND_BR && moved.end < code_here(code)) { // It has no long form.
		expect(decode_moved(code, moved.end).reach == code_here(code));
		moved = decode_moved(code, moved.reach);
	}
	expect(moved.reach == old->reach);
}

static void move_first(const uint8_t *bytes, size_t size, uint64_t new_address)
{
	struct instruction instruction;
	if (!x86_skim(bytes, size, &instruction))
		return;
	expect(instruction.length && instruction.length <= size);
	if (!x86_can_relocate(&instruction))
		return;
	scoped(code) struct code code = { .origin = new_address };
	x86_relocate(&code, bytes, &instruction, OLD_ADDRESS, branch_target(&instruction, OLD_ADDRESS));
	expect(code.bytes.count == x86_relocated_size(&instruction));

	struct decoded old;
	if (code.out_of_reach || !decode(bytes, size, OLD_ADDRESS, &old))
		return;
	// Knights Corner's encodings are others' on every later processor.
	ZydisISAExt extension = old.instruction.meta.isa_ext;
	if (extension != ZYDIS_ISA_EXT_KNC && extension != ZYDIS_ISA_EXT_KNCE &&
	    extension != ZYDIS_ISA_EXT_KNCV)
		compare(&old, &code);
}

static void run(struct input *input)
{
	uint64_t new_address = OLD_ADDRESS + (int32_t)take_number(input);
	for (size_t at = 0; at < MIN(input->size, 64); at++)
		move_first(input->bytes + at, input->size - at, new_address);
}

const struct fuzz_target relocation_target = { run, .rounds = 2000 };
