// Calls ordinary code from a probe, which must first save what the rest of the agent never touches.
#include "wire/observer.h"

#include <cpuid.h>

#include "target/agent/agent.h"

enum {
	FXSAVE_SIZE = 512,
	XSAVE_HEADER_WORDS = 8,
	UP_TO_AVX512 = 0xe7, // AMX tiles are 8 KB, and no call keeps them
	UP_TO_AVX512_SIZE = 2688,
};

// CPUID is slow in a virtual machine, so it is asked once.
static uint32_t vector_state_size(void)
{
	if (!agent->vector_size) {
		unsigned a, b, c, d;
		__cpuid(1, a, b, c, d);
		agent->vector_size = c & bit_OSXSAVE ? UP_TO_AVX512_SIZE : FXSAVE_SIZE;
	}
	return agent->vector_size;
}

__attribute__((force_align_arg_pointer)) void call_the_observer(int moment, uint32_t slot, uint64_t sp,
								uint32_t weight)
{
	uint64_t start = __builtin_ia32_rdtsc();
	call_observer *observer = (call_observer *)__atomic_load_n(&agent->observer, __ATOMIC_RELAXED);
	if (!observer)
		return;
	_Alignas(64) volatile uint64_t saved[UP_TO_AVX512_SIZE / 8];
	bool extended = vector_state_size() > FXSAVE_SIZE;
	for (int i = 0; i < XSAVE_HEADER_WORDS; i++)
		saved[FXSAVE_SIZE / 8 + i] = 0;
	if (extended)
		__asm__ volatile("xsave64 %0" : "+m"(saved) : "a"(UP_TO_AVX512), "d"(0));
	else
		__asm__ volatile("fxsave64 %0" : "+m"(saved));
	observer(moment, slot, sp, weight);
	if (extended)
		__asm__ volatile("xrstor64 %0" : : "m"(saved), "a"(UP_TO_AVX512), "d"(0));
	else
		__asm__ volatile("fxrstor64 %0" : : "m"(saved));
	this_thread()->overhead += (int64_t)(__builtin_ia32_rdtsc() - start);
}
