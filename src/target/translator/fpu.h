// fpu.h: the program's floating-point and vector registers, which stay live while the translator runs.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	FPU_LEGACY_BYTES = 512,
	FPU_HEADER_BYTES = 64,
	FPU_VECTOR_FEATURES = 0xe7, // x87, SSE, AVX and AVX-512: all that the C library may change.
	FPU_VECTOR_BYTES = 2688,
};

void fpu_init(void);

// The area is aligned to 64 bytes and its header starts out zero. With no features, it is a legacy area.
void fpu_save(void *area, uint64_t features);
void fpu_restore(const void *area, uint64_t features);

// Gives the registers the values with which a program or a signal handler starts.
void fpu_reset(void);

// Sets the rights of the protection keys, where there are any, and returns the old ones. 0 allows all.
uint32_t fpu_swap_key_rights(uint32_t rights);
