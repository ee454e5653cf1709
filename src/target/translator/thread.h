// thread.h: the translator's state for each of the program's threads and processes.
#pragma once

#include "target/translator/context.h"
#include "wire/cache_channel.h"

#include <signal.h>
#include <sys/resource.h>

enum { SIGNAL_COUNT = 64 };

// As rt_sigaction takes it.
struct signal_action {
	uint64_t handler, flags, restorer, mask;
};

// The kernel's description of the extended state in a signal frame.
struct fpu_layout {
	uint32_t magic, extended_size;
	uint64_t features;
	uint32_t state_size, padding[7];
};

// What is known of the signal in context.signal.
struct pending_signal {
	siginfo_t info;
	struct signal_action action;
	uint64_t blocked;          // The program's mask when the signal came, restored after its handler.
	uint64_t blocked_in_call;  // The same, unless it came during a call such as ppoll, with its own mask.
	uint64_t error, trap, cr2; // For the handler's context.
	struct fpu_layout fpu;
};

enum { MAX_WATCHED = 64 };

// See watch.h.
struct watched_call {
	struct cache_mark mark; // Less what does not apply to this call.
	uint64_t sp, return_address;
	uint64_t bytes, first_argument;
	bool on_alternate_stack;
};

// Outermost first.
struct watched_calls {
	unsigned count;
	struct watched_call items[MAX_WATCHED];
};

// See rseq.h.
struct rseq_user {
	uint64_t area; // 0 if the thread has registered none.
	uint32_t length, signature;
	uint32_t cpu, turn;
	bool is_preempted; // Even if no other thread has held its number since.
};

// A thread's rules on system calls that the kernel is not told of. See sandbox.h.
struct sandbox_rules {
	bool is_strict; // Seccomp's strict mode.
	// PR_SET_SYSCALL_USER_DISPATCH: calls from outside the range raise SIGSYS, if the selector says so.
	bool dispatches;
	uint64_t start, length, selector;
};

enum { LIMIT_COUNT = 2 };

// See memory_limits.h.
struct limit {
	struct rlimit shown, real;
};

// Usually one to an address space. A vfork child is a second one in its parent's.
struct process {
	uint32_t id;
	_Atomic uint32_t threads;
	bool is_instrumented, is_in_needless_region;
	struct signal_action actions[SIGNAL_COUNT + 1];
	struct limit limits[LIMIT_COUNT];
};

struct thread {
	struct context context;
	uint64_t fs_base;
	uint32_t id;
	struct process *process;
	struct thread *next;
	_Atomic uint32_t in_use;

	// Only a recording thread may run translated code or keep pointers into the code cache.
	_Atomic bool recording;
	uint32_t chunk; // 0 if the records go to `discard`.
	uint64_t *records;
	struct cache_bank *bank;
	bool is_collecting;
	bool loses_records;  // They go to `discard` although they are wanted.
	uint64_t new_module; // The key of one that awaits its note.
	struct watched_calls watched;

	struct rseq_user rseq;
	struct sandbox_rules sandbox;

	struct pending_signal pending;
	uint64_t interrupted_code; // Where EXIT_FAULT happened.
	bool trapped;              // That was a trap, so its instruction has finished.
	bool stepping;
	stack_t alternate_stack;  // The program's. The real one is the translator's.
	uint64_t blocked_outside; // The program's mask, while the translator blocks signals for itself.
	bool inherits_handlers;
	void (*run)(struct thread *); // The loop that runs it, and the threads that it starts. Never returns.

	void *exec_arguments; // A vfork child's exec leaves this mapping for its parent to free.
	size_t exec_argument_bytes;
	struct process own_process;
	uint64_t discard[1024];
};

enum { THREAD_STACK_BYTES = 128 << 10 };

// Maps a zeroed thread and its stacks, or gives NULL.
struct thread *thread_map(void);
void *thread_stack_top(struct thread *thread);

// Makes the calling kernel thread this one: sets gs and the signal stack.
void thread_adopt(struct thread *thread);

// The thread whose stack or signal stack holds `address`.
struct thread *thread_owning(const void *address);

// Whether the processor and kernel allow wrfsbase and its kin.
extern bool has_base_instructions;
void segment_bases_init(void);
void set_fs_base(uint64_t base);
void set_gs_base(uint64_t base);
void get_segment_bases(uint64_t *fs, uint64_t *gs);
