#include "target/translator/thread.h"

#include "target/translator/own_memory.h"
#include "target/translator/recorder.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <sys/auxv.h>

// A thread and its two stacks share an aligned block, so a signal handler finds it from its own stack.
enum { BLOCK_BYTES = 256 << 10, SIGNAL_STACK_BYTES = 96 << 10 };
_Static_assert(sizeof(struct thread) + SIGNAL_STACK_BYTES + THREAD_STACK_BYTES <= BLOCK_BYTES, "block");

enum { MOST_NAPS = 20000 }; // A second or two.

bool has_base_instructions;

static _Atomic(struct thread *) threads;
static struct process main_process;
static struct lock pause_lock;
static _Atomic bool paused;
static _Atomic(struct process *) paused_process;

void threads_init(void)
{
	has_base_instructions = getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
	main_process.id = recorder_new_process();
	main_process.is_instrumented = !options.starts_uninstrumented;
}

void set_fs_base(uint64_t base)
{
	if (has_base_instructions)
		__asm__ volatile("wrfsbase %0" : : "r"(base) : "memory");
	else
		sys(SYS_arch_prctl, ARCH_SET_FS, base);
}

void set_gs_base(uint64_t base)
{
	if (has_base_instructions)
		__asm__ volatile("wrgsbase %0" : : "r"(base) : "memory");
	else
		sys(SYS_arch_prctl, ARCH_SET_GS, base);
}

void get_segment_bases(uint64_t *fs, uint64_t *gs)
{
	sys(SYS_arch_prctl, ARCH_GET_FS, fs);
	sys(SYS_arch_prctl, ARCH_GET_GS, gs);
}

struct thread *thread_owning(const void *address)
{
	return as_pointer((uint64_t)address & -(uint64_t)BLOCK_BYTES);
}

struct thread *threads_first(void)
{
	return atomic_load(&threads);
}

void *thread_stack_top(struct thread *thread)
{
	return (char *)thread + BLOCK_BYTES;
}

static struct thread *allocate(void)
{
	for (struct thread *thread = threads_first(); thread; thread = thread->next)
		if (!atomic_load(&thread->in_use) && !atomic_exchange(&thread->in_use, 1))
			return thread;
	char *span = own_reserve(2UL * BLOCK_BYTES, PROT_READ | PROT_WRITE);
	if (!span)
		return NULL;
	struct thread *thread = thread_owning(span + BLOCK_BYTES);
	char *top = thread_stack_top(thread);
	own_unmap(span, (char *)thread - span);
	own_unmap(top, span + 2L * BLOCK_BYTES - top);
	thread->in_use = 1;
	thread->next = threads_first();
	while (!atomic_compare_exchange_weak(&threads, &thread->next, thread))
		;
	return thread;
}

struct thread *thread_create(struct process *process)
{
	struct thread *thread = allocate();
	if (!thread)
		return NULL;
	thread->context = (struct context){ .self = &thread->context, .code_segment = CODE_SEGMENT_64 };
	thread->fs_base = 0;
	thread->is_collecting = !options.starts_uncollected;
	thread->bank = NULL;
	watch_reset(thread);
	thread->rseq = (struct rseq_user){ 0 };
	thread->sandbox = (struct sandbox_rules){ 0 };
	thread->id = recorder_new_thread();
	thread->process = process ? process : &main_process;
	thread->alternate_stack = (stack_t){ .ss_flags = SS_DISABLE };
	atomic_fetch_add(&thread->process->threads, 1);
	return thread;
}

void thread_adopt(struct thread *thread)
{
	char *bottom = (char *)thread_stack_top(thread) - THREAD_STACK_BYTES - SIGNAL_STACK_BYTES;
	stack_t stack = { .ss_sp = bottom, .ss_size = SIGNAL_STACK_BYTES };
	sys(SYS_sigaltstack, &stack);
	set_gs_base((uint64_t)thread);
}

void thread_destroy(struct thread *thread)
{
	if (thread->exec_arguments)
		own_unmap(thread->exec_arguments, thread->exec_argument_bytes);
	thread->exec_arguments = NULL;
	rseq_release(thread);
	atomic_store(&thread->recording, false);
	atomic_store(&thread->in_use, 0);
}

void thread_exit(struct thread *thread, long status)
{
	// A thread that holds its process is freed by the vfork that made it, if at all.
	static _Atomic uint32_t unused;
	exit_thread_freeing(thread->process == &thread->own_process ? &unused : &thread->in_use, status);
}

void threads_keep_only(struct thread *thread, uint32_t thread_id, uint32_t process_id)
{
	if (thread->process != &main_process)
		main_process = *thread->process;
	main_process.id = process_id;
	main_process.threads = 1;
	thread->process = &main_process;
	thread->id = thread_id;
	for (struct thread *other = threads_first(); other; other = other->next)
		if (other != thread)
			thread_destroy(other);
	pause_lock = (struct lock){ 0 };
	paused = false;
}

static bool is_paused(const struct thread *thread)
{
	struct process *only = atomic_load(&paused_process);
	return atomic_load(&paused) && (!only || only == thread->process);
}

void threads_pause(struct process *only)
{
	lock_acquire(&pause_lock);
	atomic_store(&paused_process, only);
	atomic_store(&paused, true);
	unsigned naps = 0;
	for (struct thread *thread = threads_first(); thread; thread = thread->next) {
		while (atomic_load(&thread->recording) && is_paused(thread) &&
		       (!only || naps++ < MOST_NAPS)) {
			atomic_store(&thread->context.minus_limit, 0);
			sys(SYS_nanosleep, &((struct timespec){ .tv_nsec = 20000 }));
		}
	}
}

void threads_resume(void)
{
	atomic_store(&paused, false);
	lock_release(&pause_lock);
}

void thread_join_recorders(struct thread *thread)
{
	for (;;) {
		atomic_store(&thread->recording, true);
		if (!is_paused(thread))
			return;
		atomic_store(&thread->recording, false);
		lock_acquire(&pause_lock);
		lock_release(&pause_lock);
	}
}
