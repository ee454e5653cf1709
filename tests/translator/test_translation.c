// What traces record, read from the code that is generated. So AVX-512 is covered on any processor.
#include <Zydis/Zydis.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "target/translator/emit.h"
#include "target/translator/image.h"
#include "target/translator/own_memory.h"

#include <cmocka.h>

static struct plan plan;
static char listing[8192];

static int set_up(void **state)
{
	image = own_reserve(sizeof(*image), PROT_READ | PROT_WRITE);
	if (!image || !store_reserve())
		return -1;
	instructions_init();
	store_reset();
	emit_shared_routines();
	return 0;
}

#define TRANSLATE(bytes) translate(bytes, sizeof(bytes) - 1)

static void translate(const char *bytes, size_t length)
{
	uint64_t pc = (uint64_t)bytes;
	struct plan_request request = { pc, pc, pc + length, .most_instructions = PLAN_MAX_INSTRUCTIONS };
	assert_true(plan_trace(&plan, &request));
	char *end = listing;
	ZydisDisassembledInstruction instruction;
	for (const uint8_t *code = store.base + store.traces[emit_trace(&plan, 0, 0)].code;
	     code < store.hot.at; code += instruction.info.length) {
		assert_true(ZYAN_SUCCESS(
			ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, 0, code, 15, &instruction)));
		end += sprintf(end, "%s; ", instruction.text);
	}
}

static void assert_has(const char *code)
{
	if (!strstr(listing, code))
		fail_msg("'%s' is not in '%s'", code, listing);
}

static void assert_step(unsigned position, struct cache_step expected)
{
	assert_memory_equal(&plan.steps[position], &expected, sizeof(expected));
}

// push rbx; push rbp; mov rax, [rdi + 8]; add rdi, 16; mov rsi, rdi; mov [rsi + rax * 4], ecx; pop rbp
static void a_register_is_recorded_once_and_then_followed(void **state)
{
	TRANSLATE("\x53\x55\x48\x8b\x47\x08\x48\x83\xc7\x10\x48\x89\xfe\x89\x0c\x86\x5d");
	assert_int_equal(plan.instructions[plan.count - 1].slot_end, 4);
	assert_step(1, (struct cache_step){ CACHE_WRITE, .size = 8, .base = 1, .offset = -8 });
	assert_step(3, (struct cache_step){ CACHE_WRITE, .size = 8, .base = 1, .offset = -16 });
	assert_step(9, (struct cache_step){ CACHE_WRITE, .size = 4, .base = 2, .index = 3, .scale = 2,
					    .offset = 16 });
	assert_step(11, (struct cache_step){ CACHE_READ, .size = 8, .base = 1, .offset = -16 });
}

static void a_short_displacement_is_scaled(void **state)
{
	TRANSLATE("\x62\xf2\xf5\x48\xb8\x47\x02"); // vfmadd231pd zmm0, zmm1, [rdi + 128]
	assert_step(1, (struct cache_step){ CACHE_READ, .size = 64, .base = 1, .offset = 128 });
	TRANSLATE("\x62\xf1\xf5\x59\x58\x47\x02"); // vaddpd zmm0 {k1}, zmm1, [rdi + 16] {1to8}
	assert_step(1, (struct cache_step){ CACHE_READ, .size = 8, .base = 1, .offset = 16 });
}

static void a_masked_access_records_its_mask(void **state)
{
	TRANSLATE("\x62\xe1\x7f\x4a\x7f\x00"); // vmovdqu8 [rax] {k2}, zmm16
	assert_step(
		1, (struct cache_step){ CACHE_WRITE, CACHE_MASK_BITS, 1, .base = 1, .mask = 2, .lanes = 64 });
	assert_has("kmovq [r11+0x10], k2; vmovdqu8");
	TRANSLATE("\x62\xf2\x7d\x49\x8b\x07"); // vpcompressd [rdi] {k1}, zmm0
	assert_step(1, (struct cache_step){ CACHE_WRITE, CACHE_MASK_BITS | CACHE_PACKED, 4, .base = 1,
					    .mask = 2, .lanes = 16 });
	assert_has("kmovw word ptr [r11+0x10], k1");
}

static void a_scatter_records_its_indices(void **state)
{
	TRANSLATE("\x62\xf2\x7d\x43\xa0\x04\xaf"); // vpscatterdd [rdi + zmm21 * 4] {k3}, zmm0
	assert_step(1, (struct cache_step){ CACHE_WRITE, CACHE_MASK_BITS | CACHE_INDICES_32, 4, 1, 2, 2, 10,
					    16 });
	assert_has("vmovdqu64 zmmword ptr [r11+0x10], zmm21; kmovw word ptr [r11+0x50], k3; vpscatterdd");
	TRANSLATE("\x62\x92\x7d\x41\x93\x04\xf3"); // vgatherqps ymm0 {k1}, [r11 + zmm30 * 8]
	assert_step(1,
		    (struct cache_step){ CACHE_READ, CACHE_MASK_BITS | CACHE_INDICES_64, 4, 1, 2, 3, 10, 8 });
	assert_has("mov [r15+0x08], r11; vmovdqu64 zmmword ptr [r15+0x10], zmm30");
}

static void a_distant_operand_goes_through_a_register(void **state)
{
	static const char load[] = "\x62\xf1\xfe\x48\x6f\x05\x40\x00\x00\x00"; // vmovdqu64 zmm0, [rip + 64]
	char *far = mmap((void *)0x200000000000, PAGE_BYTES, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	translate(memcpy(far, load, sizeof(load)), sizeof(load) - 1);
	assert_has("mov rax, 0x20000000004A; vmovdqu64 zmm0, zmmword ptr [rax]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_register_is_recorded_once_and_then_followed),
		cmocka_unit_test(a_short_displacement_is_scaled),
		cmocka_unit_test(a_masked_access_records_its_mask),
		cmocka_unit_test(a_scatter_records_its_indices),
		cmocka_unit_test(a_distant_operand_goes_through_a_register),
	};
	return cmocka_run_group_tests(tests, set_up, NULL);
}
