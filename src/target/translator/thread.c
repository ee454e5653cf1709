#include "target/translator/thread.h"

#include "target/translator/own_memory.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <sys/auxv.h>

// A thread and its two stacks share an aligned block, so a signal handler finds it from its own stack.
enum { BLOCK_BYTES = 256 << 10, SIGNAL_STACK_BYTES = 96 << 10 };
_Static_assert(sizeof(struct thread) + SIGNAL_STACK_BYTES + THREAD_STACK_BYTES <= BLOCK_BYTES, "block");

bool has_base_instructions;

void segment_bases_init(void)
{
	has_base_instructions = getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
}

void set_fs_base(uint64_t base)
{
	if (has_base_instructions)
		__asm__ volatile("wrfsbase %0" : : "r"(base) : "memory");
	else
		sys(SYS_arch_prctl, ARCH_SET_FS, base);
}

void set_gs_base(uint64_t base)
{
	if (has_base_instructions)
		__asm__ volatile("wrgsbase %0" : : "r"(base) : "memory");
	else
		sys(SYS_arch_prctl, ARCH_SET_GS, base);
}

void get_segment_bases(uint64_t *fs, uint64_t *gs)
{
	sys(SYS_arch_prctl, ARCH_GET_FS, fs);
	sys(SYS_arch_prctl, ARCH_GET_GS, gs);
}

struct thread *thread_owning(const void *address)
{
	return as_pointer((uint64_t)address & -(uint64_t)BLOCK_BYTES);
}

void *thread_stack_top(struct thread *thread)
{
	return (char *)thread + BLOCK_BYTES;
}

struct thread *thread_map(void)
{
	char *span = own_reserve(2UL * BLOCK_BYTES, PROT_READ | PROT_WRITE);
	if (!span)
		return NULL;
	struct thread *thread = thread_owning(span + BLOCK_BYTES);
	char *top = thread_stack_top(thread);
	own_unmap(span, (char *)thread - span);
	own_unmap(top, span + 2L * BLOCK_BYTES - top);
	return thread;
}

void thread_adopt(struct thread *thread)
{
	char *bottom = (char *)thread_stack_top(thread) - THREAD_STACK_BYTES - SIGNAL_STACK_BYTES;
	stack_t stack = { .ss_sp = bottom, .ss_size = SIGNAL_STACK_BYTES };
	sys(SYS_sigaltstack, &stack);
	set_gs_base((uint64_t)thread);
}
