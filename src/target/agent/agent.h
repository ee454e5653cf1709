// agent.h: what the agent's files share. The agent runs on the program's threads, at any point in its code.
//
// It has no libc, so it cannot touch errno, the heap or a lock. It uses a few hundred bytes of stack.
// Every function here is async-signal-safe.
#pragma once

#include <asm/errno.h>
#include <stdbool.h>
#include <sys/syscall.h>

#include "target/system_call.h"
#include "wire/board.h"

#pragma GCC visibility push(hidden)

extern char __ehdr_start[]; // the agent's first byte

#define agent_base ((uintptr_t)__ehdr_start)
#define agent ((struct agent_state *)(agent_base + AGENT_STATE_AT))
#define shared_board ((struct board *)agent->board)

#define THREAD_LOCAL __seg_gs

// The calling thread's block. The compiler must not know that its address is 0.
static inline THREAD_LOCAL struct thread_block *this_thread(void)
{
	uintptr_t zero = 0;
	__asm__("" : "+r"(zero));
	return (THREAD_LOCAL struct thread_block *)zero;
}

// What a gate saves, in stack order. Changes take effect when it returns.
struct registers {
	uint64_t r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax;
};

// The stack when a trampoline has called a gate at a function's entry.
struct entry {
	struct registers registers;
	uint64_t callee; // what a stub calls
	uint64_t next;   // where the trampoline jumps
	const char *gate_return;
	uint64_t return_address;
};

static inline const struct gate_arguments *arguments_of(const struct entry *entry)
{
	return (const struct gate_arguments *)(entry->gate_return + GATE_ARGUMENTS_AT);
}

// sys(getpid), sys(close, fd): gives -errno on failure.
#define sys(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(name, a, b, c, d, e, f, ...)                                                              \
	system_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline bool failed(long result)
{
	return (unsigned long)result > -4096UL;
}

// The kernel reads the new mask before it rejects the operation.
static inline bool is_readable(const void *word)
{
	return sys(rt_sigprocmask, -1, word, NULL, sizeof(uint64_t)) != -EFAULT;
}

// Whether the agent may make system calls of its own, and tare would listen.
static inline bool in_touch(void)
{
	return agent->space && !agent->sandboxed && board_is_attended(shared_board);
}

// requests.c. Waits for tare's answer, and carries out its orders. ANSWER_DONE if tare is gone.
enum answer ask_tare(enum request request, uint64_t first, uint64_t second);

// threads.c
void note_end(uint64_t sp);

// stubs.c
uint64_t make_stub(uint64_t return_address); // 0 if there is none to be had
const struct agent_module *module_with_text(uint64_t address, uint64_t size);
const struct agent_module *module_with_trampoline(uint64_t address);

static inline uint64_t stub_at(uint32_t index)
{
	return agent_base + STUBS_AT + (uint64_t)index * STUB_SIZE;
}

// Neighbouring call sites share a page of buckets, which saves page faults.
static inline uint32_t *stub_bucket(uint64_t return_address)
{
	return &agent->stub_buckets[return_address / 16 % STUB_BUCKETS];
}

// 0 if none has been made.
static inline uint64_t known_stub_for(uint64_t return_address)
{
	uint32_t next = __atomic_load_n(stub_bucket(return_address), __ATOMIC_ACQUIRE);
	while (next && agent->stubs[next - 1].return_address != return_address)
		next = agent->stubs[next - 1].next;
	return next ? stub_at(next - 1) : 0;
}

static inline bool is_stub(uint64_t address)
{
	return address - (agent_base + STUBS_AT) < MOST_STUBS * STUB_SIZE;
}

static inline uint64_t real_return_address(uint64_t stub)
{
	return agent->stubs[(stub - (agent_base + STUBS_AT)) / STUB_SIZE].return_address;
}

// timing.c
void on_exit_gate(uint64_t sp, uint64_t ticks);
void reveal_callers(uint64_t sp);

// observer.c
void call_the_observer(int moment, uint32_t slot, uint64_t sp, uint32_t weight);

// faults.c
long intercept_sigaction(const struct registers *registers);
void wrap_fault_handlers(void); // those that a running program has already

// gates.S
void return_gadget(void);

#pragma GCC visibility pop
