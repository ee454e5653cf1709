// Masked accesses and gathers, whose references depend on vector registers. The argument is avx2 or avx512.
#include <stdio.h>
#include <string.h>

#define FN __attribute__((noipa))

static _Alignas(4096) int table[64 << 10];
static const _Alignas(64) int indices[16] = { 0,   16,  32,  48,  64,  80,  96,  112,
					      128, 144, 160, 176, 192, 208, 224, 240 };
static const _Alignas(64) int five_lanes[8] = { -1, 0, -1, -1, 0, -1, 0, -1 }, last_lane[8] = { [7] = -1 };

// Each is followed by a return, and reads nothing else.
FN static void gather_five(const int *base)
{
	__asm__ volatile("vpgatherdd %%ymm9, (%0, %%ymm12, 4), %%ymm0" : : "r"(base));
}

FN static void store_masked(int *to)
{
	__asm__ volatile("vpmaskmovd %%ymm0, %%ymm10, (%0)" : : "r"(to) : "memory");
}

FN static void scatter_five(int *base)
{
	__asm__ volatile("vpscatterdd %%zmm0, (%0, %%zmm21, 4)%{%%k3%}" : : "r"(base) : "memory");
}

FN static void store_masked_512(int *to)
{
	__asm__ volatile("vmovdqu32 %%zmm0, (%0)%{%%k2%}" : : "r"(to) : "memory");
}

static void run_avx2(void)
{
	__asm__ volatile("vmovdqa %0, %%ymm12; vmovdqa %1, %%ymm9" : : "m"(indices), "m"(five_lanes));
	gather_five(table + 1024);
	__asm__ volatile("vpxor %ymm10, %ymm10, %ymm10");
	store_masked(NULL);
	__asm__ volatile("vmovdqa %0, %%ymm10" : : "m"(last_lane));
	store_masked(table + 4096 - 4);
	store_masked(table + 4096);
}

static void run_avx512(void)
{
	__asm__ volatile("vmovdqa64 %0, %%zmm21; kmovw %1, %%k3" : : "m"(indices), "r"(0x8429));
	scatter_five(table + 1024);
	__asm__ volatile("kxorw %k2, %k2, %k2");
	store_masked_512(NULL);
	__asm__ volatile("kmovw %0, %%k2" : : "r"(0x8000));
	store_masked_512(table + 4096 - 8);
	store_masked_512(table + 4096);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "avx512"))
		run_avx512();
	else
		run_avx2();
	puts("done");
}
