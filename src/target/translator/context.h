// context.h: the part of a thread that translated code and switch.S reach through gs.
//
// Translated code runs with the program's registers, flags, stack and fs, apart from two things:
// r11 is the cursor into the thread's chunk, and gs points here. The program's own r11 and gs are here.
// The translator's C code uses no vector registers, so those are never switched.
#pragma once

#define CONTEXT_SPILL 8
#define CONTEXT_SPILL_2 16
#define CONTEXT_BORROWED 24
#define CONTEXT_REGISTERS 32
#define CONTEXT_FLAGS 160
#define CONTEXT_PC 168
#define CONTEXT_CURSOR 176
#define CONTEXT_HOST_STACK 184
#define CONTEXT_RESUME 192
#define CONTEXT_SELF 200
#define CONTEXT_GS_BASE 208
#define CONTEXT_EXIT 216
#define CONTEXT_SIGNAL 220
#define CONTEXT_CODE_SEGMENT 224

// What guest_syscall returns if a signal must be delivered first. Linux never returns it.
#define SYSCALL_RESTART (-513)

#ifndef __ASSEMBLER__

#include "target/translator/sys.h"
#include "x86/assembler.h"

// Why translated code left the cache. Values from EXIT_FIRST_LINK on are indices of links.
enum {
	EXIT_LOOKUP, // An indirect branch found no translation of `pc`.
	EXIT_FAULT,  // The registers are those of the middle of a trace.
	EXIT_LEAVE,  // As EXIT_LOOKUP, but the stack pointer has passed the frame of a watched call.
	EXIT_FIRST_LINK,
};

enum { FLAG_TRAP = 1 << 8, FLAG_DIRECTION = 1 << 10, FLAG_RESUME = 1 << 16 };
enum { CODE_SEGMENT_64 = 0x33 };

struct context {
	_Atomic uint64_t minus_limit; // A trace leaves at its entry if the cursor has reached the limit.
	uint64_t spill, spill_2;
	uint64_t borrowed; // The program's value of the register that stands in for r11 as the cursor.
	uint64_t registers[16];
	uint64_t flags, pc;
	uint64_t *cursor;
	uint64_t host_stack, resume;
	struct context *self;
	uint64_t gs_base;
	uint32_t exit;
	volatile int signal; // The signal that awaits delivery, or 0.
	uint16_t code_segment;
	uint64_t minus_frame; // See watch.h.
	uint64_t minus_entry; // A marked function's trace goes on if this cancels rsp + context_entry_key().
	uint64_t repeats;     // rcx before a repeated instruction, when only instructions are counted.
};

static inline int32_t context_entry_key(uint64_t pc)
{
	return (int32_t)((uint32_t)pc * 0x9e3779b1U);
}

#define CONTEXT_CHECK(field, offset) _Static_assert(offsetof(struct context, field) == (offset), #field)
CONTEXT_CHECK(spill, CONTEXT_SPILL);
CONTEXT_CHECK(spill_2, CONTEXT_SPILL_2);
CONTEXT_CHECK(borrowed, CONTEXT_BORROWED);
CONTEXT_CHECK(registers, CONTEXT_REGISTERS);
CONTEXT_CHECK(flags, CONTEXT_FLAGS);
CONTEXT_CHECK(pc, CONTEXT_PC);
CONTEXT_CHECK(cursor, CONTEXT_CURSOR);
CONTEXT_CHECK(host_stack, CONTEXT_HOST_STACK);
CONTEXT_CHECK(resume, CONTEXT_RESUME);
CONTEXT_CHECK(self, CONTEXT_SELF);
CONTEXT_CHECK(gs_base, CONTEXT_GS_BASE);
CONTEXT_CHECK(exit, CONTEXT_EXIT);
CONTEXT_CHECK(signal, CONTEXT_SIGNAL);
CONTEXT_CHECK(code_segment, CONTEXT_CODE_SEGMENT);

// Runs translated code until it jumps to leave_cache. A landing pad expects the pc in rax, with the
// program's rax and rcx spilled, so the caller passes the two values for those registers.
void enter_cache(const void *code, uint64_t rax, uint64_t rcx);
void leave_cache(void);

// Runs the instruction at `pc` where it lies, with the trap flag set. The signal handler returns from
// this call by resuming at return_to_host.
void step_natively(struct context *context);
void return_to_host(void);

// Makes a system call unless a signal awaits delivery. A handler that interrupts the thread between the
// first two labels resumes it at the third, so no signal waits behind a call that blocks.
long guest_syscall(struct context *context, long number, const uint64_t arguments[6]);
extern const char guest_syscall_begin[], guest_syscall_end[], guest_syscall_restart[];

// Copies to or from the program's memory; false if that faults.
bool guest_copy(void *to, const void *from, size_t bytes);
// The same for one word, and sooner.
bool guest_peek(uint64_t *to, uint64_t from);
extern const char guest_copy_access[], guest_peek_access[], guest_copy_failed[];

// The length of the program's string, or -1 if it is unreadable or does not end within `room`.
static inline long guest_copy_string(char *to, uint64_t from, size_t room)
{
	for (size_t done = 0; done < room;) {
		size_t piece = 64 - (from + done) % 64;
		piece = piece < room - done ? piece : room - done;
		if (!guest_copy(to + done, as_pointer(from + done), piece))
			return -1;
		for (size_t end = done + piece; done < end; done++)
			if (!to[done])
				return (long)done;
	}
	return -1;
}

// Makes a clone or clone3 call whose child starts on a new stack, by calling start(argument).
long clone_and_call(long number, const uint64_t arguments[6], void (*start)(void *), void *argument);

_Noreturn void call_on_stack(void *stack_top, void (*start)(void *), void *argument);

// Clears *in_use, after which the stack may be reused, and ends the thread.
_Noreturn void exit_thread_freeing(_Atomic uint32_t *in_use, long status);

void return_from_handler(void);

#endif
