#include "target/translator/fpu.h"

#include <cpuid.h>

static bool has_xsave, has_keys;

void fpu_init(void)
{
	unsigned a = 0, b = 0, c = 0, d = 0;
	has_xsave = __get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE;
	has_keys = __get_cpuid_count(7, 0, &a, &b, &c, &d) && c & bit_OSPKE;
}

void fpu_save(void *area, uint64_t features)
{
	if (has_xsave && features)
		__asm__ volatile("xsave64 (%0)" : : "r"(area), "a"(features), "d"(features >> 32) : "memory");
	else
		__asm__ volatile("fxsave64 (%0)" : : "r"(area) : "memory");
}

void fpu_restore(const void *area, uint64_t features)
{
	if (has_xsave && features)
		__asm__ volatile("xrstor64 (%0)"
				 :
				 : "r"(area), "a"(features), "d"(features >> 32)
				 : "memory");
	else
		__asm__ volatile("fxrstor64 (%0)" : : "r"(area) : "memory");
}

void fpu_reset(void)
{
	enum { CONTROL_WORD = 0, MXCSR = 6 };
	static const _Alignas(64)
		uint32_t initial[FPU_VECTOR_BYTES / 4] = { [CONTROL_WORD] = 0x37f, [MXCSR] = 0x1f80 };
	fpu_restore(initial, FPU_VECTOR_FEATURES);
}

uint32_t fpu_swap_key_rights(uint32_t rights)
{
	uint32_t previous = 0;
	if (has_keys)
		__asm__ volatile("rdpkru; xchg %%eax, %0; wrpkru"
				 : "=r"(previous)
				 : "0"(rights), "c"(0)
				 : "eax", "edx", "memory");
	return previous;
}
