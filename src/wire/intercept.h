// intercept.h: what the trampoline of an intercepted function tells the agent. See patch/intercept.h.
//
//       mov %r11, -8(%rsp)
//       lea ARGUMENTS(%rip), %r11
//       jmp *GATE(%rip)
#pragma once

#define CALL_STACK_WORDS 64

// For gates.S: see struct call in target/agent/call.h.
#define CALL_KEPT_AT (8 * CALL_STACK_WORDS + 128)
#define CALL_HANDLER_AT (CALL_KEPT_AT - 20)
#define CALL_REGISTERS_AT (CALL_KEPT_AT + 56)

#ifndef __ASSEMBLER__
#include <stdint.h>

// Each is a `case` in target/agent/intercept.c.
enum handler {
	HANDLER_NONE,
	HANDLER_HEAP,
	HANDLER_ARGUMENT,
	HANDLER_SHAPE,
	HANDLER_MPI,
	HANDLER_OPENMP,
};

struct __attribute__((packed)) intercept_arguments {
	uint8_t handler, stack_words;
	uint32_t detail;
	int32_t resume, function; // from the start of this struct
};
#endif
