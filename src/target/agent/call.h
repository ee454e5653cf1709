// call.h: a call of an intercepted function, as its handler sees it. See patch/intercept.h.
//
// A handler runs before the function. If it asks for the result, the agent calls the function itself, with
// the program's registers and a copy of its stack arguments, and runs the handler's second half on the way
// back. That half is skipped by an exception, a longjmp, or the recording's end. Vector registers are never
// touched.
#pragma once

#include "target/agent/agent.h"
#include "wire/intercept.h"

#pragma GCC visibility push(hidden)

// The gate's frame.
struct call {
	uint64_t outgoing[CALL_STACK_WORDS]; // a copy of the first `stack_words` arguments on the stack
	uint64_t notes[12];                  // the handler's, from one half to the other
	uint64_t function;                   // its address
	uint32_t detail, handler;
	uint64_t recording, outer_interruption;
	struct kept_registers {
		uint64_t unused, r15, r14, r13, r12, rbx, rbp;
	} kept;
	struct registers registers;
	uint64_t next; // where the function's own code goes on. The first half may divert the call.
	uint64_t program_r11;
	uint64_t return_address;
	uint64_t stack_arguments[];
};

_Static_assert(offsetof(struct call, kept) == CALL_KEPT_AT, "as in gates.S");
_Static_assert(offsetof(struct call, handler) == CALL_HANDLER_AT, "as in follow/intercepts.c");
_Static_assert(offsetof(struct call, registers) == CALL_REGISTERS_AT, "as in gates.S");
_Static_assert(offsetof(struct call, return_address) % 16 == 8, "the function finds its stack aligned");

static inline uint64_t *argument_place(struct call *call, unsigned index)
{
	struct registers *r = &call->registers;
	uint64_t *in_registers[] = { &r->rdi, &r->rsi, &r->rdx, &r->rcx, &r->r8, &r->r9 };
	return index < 6 ? in_registers[index] : &call->outgoing[index - 6];
}

// Counting from 0, among those that are not in vector registers. The first half may assign to it; to one that
// is on the stack, only if it asks for the result. The second half may find those overwritten.
#define call_argument(call, index) (*argument_place(call, index))

#pragma GCC visibility pop
