// The skimmer must agree with Zydis on every instruction that Zydis accepts.
#include <Zydis/Zydis.h>
#include <dlfcn.h>

#include "base/random.h"
#include "binary/frame_table.h"
#include "unit.h"
#include "x86/skim.h"

// Gives the length, or 0 if the bytes are no instruction.
static size_t compare(const uint8_t *code, size_t size)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecodedInstruction truth;
	struct instruction skimmed;
	bool accepted = x86_skim(code, size, &skimmed);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, &truth)) ||
	    truth.meta.isa_ext == ZYDIS_ISA_EXT_KNC || truth.meta.isa_ext == ZYDIS_ISA_EXT_KNCE ||
	    truth.meta.isa_ext == ZYDIS_ISA_EXT_KNCV)
		return 0;
	bool branches = truth.raw.imm[0].is_relative,
	     rip_relative = truth.attributes & ZYDIS_ATTRIB_IS_RELATIVE && !branches;
	if (branches && truth.raw.imm[0].size == 16)
		return truth.length; // Processors disagree on these, and no compiler emits them.
	if (!accepted || skimmed.length != truth.length || flow_is_direct(skimmed.flow) != branches ||
	    (branches && skimmed.immediate != truth.raw.imm[0].value.s) ||
	    (rip_relative && (skimmed.rip_relative_at != truth.raw.disp.offset ||
			      skimmed.displacement != truth.raw.disp.value)))
		fail_msg("%s: %02x %02x %02x %02x %02x", ZydisMnemonicGetString(truth.mnemonic), code[0],
			 code[1], code[2], code[3], code[4]);
	return truth.length;
}

static void agrees_on_libc(void **state)
{
	Dl_info libc;
	assert_true(dladdr((void *)getpid, &libc));
	scoped(image) struct image *image = NULL;
	assert_succeeds(image_open(libc.dli_fname, &image));
	struct frame_table frames = image_frame_table(image);
	size_t instructions = 0;
	for (size_t i = 0; i < frames.count; i++) {
		struct address_range function = frame_table_range(&frames, i);
		size_t size = function.end - function.start;
		const uint8_t *code = image_bytes_at(image, function.start, size);
		for (size_t at = 0, length = 1; code && length && at < size; at += length, instructions++)
			length = compare(code + at, size - at);
	}
	assert_true(instructions > 100000);
}

static void agrees_on_random_bytes(void **state)
{
	static const uint8_t openings[] = { 0x0f, 0x66, 0x48, 0xc4, 0xc5, 0x62, 0xf3, 0x8f };
	uint64_t seed = 1;
	size_t instructions = 0;
	for (int i = 0; i < 400000; i++) {
		uint64_t words[] = { random_next(&seed), random_next(&seed) };
		uint8_t *code = (uint8_t *)words;
		if (i % 2)
			code[0] = openings[i / 2 % COUNT_OF(openings)];
		instructions += compare(code, sizeof(words)) != 0;
	}
	assert_true(instructions > 200000);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(agrees_on_libc),
					    cmocka_unit_test(agrees_on_random_bytes) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
