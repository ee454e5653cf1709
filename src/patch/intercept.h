// intercept.h: has every call of a function pass through a handler in the agent, with arguments and result.
//
// An intercept is a hook at the function's entry: it is in from the module's first instruction, or from the
// attachment, and stays in. A function may have several, and a probe besides.
#pragma once

#include "binary/image.h"
#include "binary/ranges.h"
#include "wire/intercept.h"
#include "x86/code.h"

// Instructions in the trampoline that spare most calls the handler: those fall through. They may change the
// flags and the red zone, but no register, and not the stack pointer.
struct filter {
	struct code *code;
	uint64_t annex; // a word within reach that holds the address of the process's annex
	VEC(uint64_t) branches;
};

enum condition { IF_BELOW = 2, IF_NOT_BELOW = 3, IF_NOT_EQUAL = 5, IF_LESS = 12 };

static inline void filter_to_handler(struct filter *filter, enum condition condition)
{
	emit(filter->code, 0x0f, 0x80 | condition, 0, 0, 0, 0);
	vec_push(&filter->branches, code_here(filter->code));
}

struct intercept {
	struct address_range function; // in the file
	enum handler handler;
	uint32_t detail;                                             // for the handler and the filter
	uint8_t stack_words;                                         // of its arguments
	void (*emit_filter)(struct filter *filter, uint32_t detail); // or NULL

	const struct interceptor *owner; // set by the planner
	const char *refusal;             // likewise: why it can have no patch, or NULL
};

typedef VEC(struct intercept) intercepts_t;

struct space;

// A source that opens adds one to the follower's list.
struct interceptor {
	void *context;
	bool is_asked_for; // by the user, so the program is followed even if nothing is probed
	// Whether a module may have such functions. It then waits for its plan, so this must be quick.
	bool (*concerns)(void *context, struct image *image);
	// On a planning thread, once for each module that it concerns.
	void (*choose)(void *context, struct image *image, intercepts_t *intercepts);
	// One is not in, or no longer, in the space of that number. On the main thread, under the follower's
	// lock. May be NULL.
	void (*lost)(void *context, uint32_t space, struct image *image, const struct intercept *intercept,
		     const char *reason);
	// Any module has turned up in a space. Likewise.
	void (*met)(void *context, struct space *space, struct image *image);
};
