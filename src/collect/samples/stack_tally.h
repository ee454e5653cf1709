// stack_tally.h: adds call stacks up, by stack, by function and over time, and writes the sums to the
// profile.
//
// Only what is new since the last flush is kept here. The sums by function are whole even where the stack
// table has cut a stack short.
#pragma once

#include "collect/samples/kernel_names.h"
#include "collect/samples/spread.h"
#include "collect/samples/thread_lines.h"
#include "collect/session.h"
#include "collect/timeline.h"
#include "unwind/sample.h"

enum { MOST_THREAD_STACKS = 250000 };

struct sum {
	uint32_t owner, subject;
	int32_t self_samples, total_samples;
	uint64_t last_sample;          // so that recursion counts once
	int64_t self, total, spinning; // events or microseconds
};

// Sums by a pair of row ids.
struct sums {
	struct map index;
	VEC(struct sum) list;
};

struct held_sample {
	const struct thread *thread;
	struct sample sample;
	struct call_stack stack;
};

// Samples that wait for something, oldest first. Zero-initialised it is empty.
typedef VEC(struct held_sample) held_samples_t;

enum { MOST_HELD = 8192 };

void held_samples_add(held_samples_t *held, const struct thread *thread, const struct sample *sample,
		      const struct call_stack *stack);
void held_samples_drop_first(held_samples_t *held, size_t count);

// Start with the first field.
struct stack_tally {
	struct session *session;
	struct map thread_stacks; // the pairs that have a row
	struct sums by_stack;     // thread and stack
	struct sums by_function;  // counter, or 0 for time, and function
	struct sums inlined;      // 0 and function
	held_samples_t unread;    // until their inlined calls and the kernel's names are known
	struct map overdue;       // those that could not wait, by thread and stack, until they can be moved
	struct kernel_names kernel;
	double kernel_read_from; // on the run's clock: when the budget has room for more of them
	struct timeline timeline;
	struct spread spread;
	struct thread_lines lines;
	uint64_t serial;
	int64_t samples, in_kernel, truncated, without_inlining;
	double sampled_s, overhead_s;
};

// Every frame has its function by now.
void stack_tally_add(struct stack_tally *tally, const struct thread *thread, const struct sample *sample,
		     const struct call_stack *stack);
// What its stack leaves out, and so will not keep: the interpreter's functions, and the line that called
// native code.
void stack_tally_add_outside(struct stack_tally *tally, const struct thread *thread,
			     const struct sample *sample, const struct call_stack *stack);
// Time that no sample stands for, as a stack of that one function.
void stack_tally_add_unseen(struct stack_tally *tally, const struct thread *thread, enum pseudo what,
			    double seconds);
void stack_tally_flush(struct stack_tally *tally);
void drop_stack_tally(struct stack_tally *tally);
