// agent.h: what the agent's files share. The agent runs on the program's threads, at any point in its code.
//
// It has no libc, so it cannot touch errno, the heap or a lock. It uses a few hundred bytes of stack.
// Every function here is async-signal-safe.
#pragma once

#include <asm/errno.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "target/system_call.h"
#include "wire/board.h"
#include "x86/machine.h"

#pragma GCC visibility push(hidden)

extern char __ehdr_start[]; // the agent's first byte

#define agent_base ((uintptr_t)__ehdr_start)
#define agent ((struct agent_state *)(agent_base + AGENT_STATE_AT))
#define shared_board ((struct board *)agent->board)

enum { NAP_MS = 100 };

#define THREAD_LOCAL __seg_gs

// The calling thread's block. The compiler must not know its address.
static inline THREAD_LOCAL struct thread_block *this_thread(void)
{
	uintptr_t offset = GS_BLOCK;
	__asm__("" : "+r"(offset));
	return (THREAD_LOCAL struct thread_block *)offset;
}

// What a gate saves, in stack order. Changes take effect when it returns.
struct registers {
	uint64_t r11, r10, r9, r8, rdi, rsi, rdx, rcx, flags, rax;
};

// The stack when a trampoline has called a gate at a function's entry.
struct entry {
	struct registers registers;
	uint64_t next; // where the trampoline jumps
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

// Makes the system call that the program is about to.
static inline long perform(const struct registers *r)
{
	return system_call((int)r->rax, (long)r->rdi, (long)r->rsi, (long)r->rdx, (long)r->r10, (long)r->r8,
			   (long)r->r9);
}

// The program goes on after its `syscall` instruction, with this result.
static inline void complete(struct registers *registers, long result)
{
	registers->rax = result;
	registers->r11 += SYSCALL_SIZE;
}

// The kernel reads the new mask before it rejects the operation.
static inline bool is_readable(const void *word)
{
	return sys(rt_sigprocmask, -1, word, NULL, sizeof(uint64_t)) != -EFAULT;
}

// A child of vfork borrows its parent's memory, and so its block.
static inline bool is_borrower(void)
{
	return sys(getpid) != agent->pid;
}

// Whether the agent may make system calls of its own, and tare would listen.
static inline bool in_touch(void)
{
	return agent->space && !agent->sandboxed && tare_attends(&shared_board->header);
}

// Whether the budget has room for a request that can be done without.
static inline bool may_ask(void)
{
	return in_touch() && shared_board->may_ask;
}

static inline bool may_follow(void)
{
	return may_ask() || (in_touch() && shared_board->may_follow);
}

static inline uint64_t ticks_now(void)
{
	return agent->has_no_clock ? 0 : __builtin_ia32_rdtsc();
}

// Tells tare's ledger what the thread has lost since `start`.
static inline void book_since(uint64_t start)
{
	if (!agent->has_no_clock)
		__atomic_add_fetch(&shared_board->lost_ticks, ticks_now() - start, __ATOMIC_RELAXED);
}

// requests.c. Waits for tare's answer, and carries out its order. ANSWER_DONE if tare is gone.
enum answer ask_tare(enum request request, uint64_t first, uint64_t second, uint64_t third);
void raise_alarm(void);
void tell_tare(enum request request, uint64_t first, uint64_t second, uint64_t third);
// An unfollowed child has its parent's patches, which only tare can take out.
void tell_tare_even_if_unfollowed(enum request request, uint64_t first, uint64_t second);
// For a process under a filter. It spins until tare looks, at its next beat.
void tell_tare_without_calls(enum request request);
void report_library(uint64_t code, uint64_t offset, uint64_t file);

// code_pages.c
void intercept_mprotect(struct registers *registers);
void intercept_mmap(struct registers *registers);
void intercept_mremap(struct registers *registers);
void intercept_madvise(struct registers *registers);

// address_limit.c
void intercept_limit(struct registers *registers);
void restore_address_limit(void); // before the agent's memory goes

// locking.c
void intercept_mlockall(struct registers *registers);

// threads.c
// Where to ask the kernel for so many bytes: see ALOOF_BY.
uint64_t aloof_address(size_t size);
// Gives a block to a thread that stands on scratch: tare has come into its running process, or did not follow
// that from its fork.
enum scratch_exit { SCRATCH_LEFT, SCRATCH_NOT_YET, SCRATCH_STAYS } leave_scratch(void);
// NULL if there is none. It stays mapped for good, since a call of MPI's that is under way may write to it.
void *claim_ledger_block(void);
uint64_t block_address(void); // the calling thread's, by the kernel's word
// Leaves nothing of tare for the process's children to inherit. Every patch is out, and it has one thread.
void leave_process(void);

// modules.c
const struct agent_module *module_with_text(uint64_t address, uint64_t size);
const struct agent_module *module_with_trampoline(uint64_t address);
const struct code_map_entry *module_map_entry(const struct agent_module *module, uint64_t trampoline);

static inline bool is_agent_code(uint64_t address)
{
	return address - agent_base < AGENT_STATE_AT;
}

static inline bool is_own_code(uint64_t address)
{
	return is_agent_code(address) || module_with_trampoline(address);
}

// observer.c
void call_the_observer(int moment, uint32_t slot, uint64_t sp, uint32_t weight);

// signals.c
bool is_in_interruption(const void *sp); // of tare's code
uint64_t mark_interruption(uint64_t sp); // gives the mark that it replaces
long intercept_sigaction(const struct registers *registers);
void wrap_handlers(bool wraps); // those that a running program has already

// gates.S
void return_gadget(void);

#pragma GCC visibility pop
