#include "collect/heap/filters.h"

#include "wire/thread_block.h"
#include "x86/machine.h"

#define IN_THREAD(field) (GS_BLOCK + offsetof(struct thread_block, heap.field))

static const enum x86_register argument_registers[] = { RDI, RSI, RDX };

// With -fipa-ra a caller may count on any register that the allocator leaves alone.
static void emit_save_r11(struct code *code)
{
	emit(code, 0x4c, 0x89, 0x5c, 0x24, 0x100 - 8); // mov %r11,-8(%rsp)
}

static void emit_restore_r11(struct code *code)
{
	emit(code, 0x4c, 0x8b, 0x5c, 0x24, 0x100 - 8); // mov -8(%rsp),%r11
}

// Takes block_weight() off the countdown of stratum_of().
static void emit_countdown(struct filter *filter, union allocator_call call)
{
	struct code *code = filter->code;
	enum x86_register size = argument_registers[call.size];
	emit_save_r11(code);
	if (call.count != NO_ARGUMENT) {
		emit(code, 0x48, 0x89, 0x44, 0x24, 0x100 - 16);                      // mov %rax,-16(%rsp)
		emit(code, 0x48, 0x89, 0xc0 | size << 3);                            // mov %SIZE,%rax
		emit(code, 0x48, 0x0f, 0xaf, 0xc0 | argument_registers[call.count]); // imul %COUNT,%rax
		size = RAX;
	}
	emit(code, 0x41, 0x89, 0xc3 | size << 3); // mov %SIZE,%r11d
	emit(code, 0x41, 0x81, 0xe3);             // and $MASK,%r11d
	emit_u32(code, STRATUM_SIZE_MASK);
	emit(code, 0x44, 0x03, 0x1c, 0x24); // add (%rsp),%r11d
	emit(code, 0x45, 0x69, 0xdb);       // imul $MULTIPLIER,%r11d,%r11d
	emit_u32(code, STRATUM_MULTIPLIER);
	emit(code, 0x41, 0xc1, 0xeb, 32 - STRATUM_BITS);            // shr $BITS,%r11d
	emit(code, 0xf9, 0x65, 0x4a, 0x19, 0x04 | size << 3, 0xdd); // stc; sbb %SIZE,%gs:COUNTDOWNS(,%r11,8)
	emit_u32(code, IN_THREAD(countdowns));
	if (call.count != NO_ARGUMENT)
		emit(code, 0x48, 0x8b, 0x44, 0x24, 0x100 - 16); // mov -16(%rsp),%rax
	emit_restore_r11(code);
	filter_to_handler(filter, IF_BELOW);
	emit(code, 0x65, 0x83, 0x3c, 0x25); // cmpl $0,%gs:NESTED
	emit_u32(code, IN_THREAD(nested));
	emit(code, 0);
	filter_to_handler(filter, IF_NOT_EQUAL);
}

// Looks at the count of granule_of().
static void emit_lookup(struct filter *filter)
{
	struct code *code = filter->code;
	emit_save_r11(code);
	emit(code, 0x41, 0x89, 0xfb);               // mov %edi,%r11d
	emit(code, 0x41, 0xc1, 0xeb, GRANULE_BITS); // shr $BITS,%r11d
	emit(code, 0x41, 0x81, 0xe3);               // and $MASK,%r11d
	emit_u32(code, GRANULES - 1);
	emit(code, 0x4c, 0x03, 0x1d); // add ANNEX(%rip),%r11
	emit_relative(code, filter->annex);
	emit(code, 0x41, 0x80, 0x3b, 0); // cmpb $0,(%r11)
	emit_restore_r11(code);
	filter_to_handler(filter, IF_NOT_EQUAL);
}

static void emit_filter(struct filter *filter, uint32_t detail)
{
	union allocator_call call = { .bits = detail };
	if (call.action != FREES)
		emit_countdown(filter, call);
	if (call.action != ALLOCATES)
		emit_lookup(filter);
}

// Beside a system call the handler costs nothing.
struct intercept heap_intercept(struct address_range function, union allocator_call call)
{
	return (struct intercept){ function, HANDLER_HEAP, call.bits,
				   .emit_filter = call.action < MAPS ? emit_filter : NULL };
}
