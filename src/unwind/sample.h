// sample.h: a thread's state at one moment, and the call stack that it unwinds to.
#pragma once

#include <sys/types.h>

#include "unwind/code.h"

struct python_runtime;
struct python_stack;

// Two series sample a Python thread: stops tell its stacks, and perf, being cheaper, more of its C functions.
enum sample_use { FOR_ALL, FOR_STACKS, FOR_PROBES };

struct sample {
	pid_t pid, tid;
	double time;     // on the run's clock
	int64_t counter; // the row of the counter that it samples, or 0 for CPU time
	double period;   // seconds or events since the thread's last sample
	double weight;   // the period, scaled up for the times when no samples were taken
	enum sample_use use;
	bool in_kernel;
	bool is_held; // the thread stands still while this is unwound, so its runtime's frames can be read
	bool has_registers; // those of user mode
	struct registers registers;
	struct stack_copy stack;
	const uint64_t *kernel_chain; // the address in the kernel, then return addresses there
	size_t kernel_depth;
	const struct python_stack *python; // its frames, if they were copied at the same moment
};

struct stack_frame {
	int64_t function;      // 0 for JIT code that has no name yet
	uint64_t jit_address;  // of such code
	struct module *module; // these two are NULL for code without a symbol
	const struct symbol *symbol;
	struct sampled_site *site; // in native code, for the calls that were inlined there
	bool is_piece;             // an outlined one
	bool is_inlined;           // into the next frame, by a virtual machine
	enum role role;
};

enum { MOST_FRAMES = 512, MOST_KERNEL_FRAMES = 64 };
// Copies of a stack: the kernel's shortest and longest, and the longest that is read in a stop.
enum { SHALLOW_STACK_SIZE = 8 << 10, DEEPEST_STACK_SIZE = 63 << 10, STOPPED_STACK_SIZE = 2 << 20 };

struct call_stack {
	struct stack_frame *frames; // innermost first; never empty unless `is_overhead`
	size_t depth;
	struct sampled_site *leaf;         // for its source line; may be NULL
	struct sampled_site *calling_line; // in the innermost Python function, if that has called native code
	// An interpreter's named functions, which `frames` leaves out. These two last until the next walk.
	const struct stack_frame *folded;
	const struct python_runtime *python; // if the thread was in that
	size_t folded_count;
	uint32_t reach; // the bytes that it took; if it is truncated, those that one more frame would have,
			// or 0
	bool waits_for_gil;
	bool is_overhead; // the thread was in tare's own code
	bool is_deep;     // it took, or would have taken, more than SHALLOW_STACK_SIZE to unwind
	bool truncated, spinning;
};
