#include "target/translator/threads.h"

#include "target/translator/channel.h"
#include "target/translator/own_memory.h"

enum { MOST_NAPS = 20000 }; // A second or two.

static _Atomic(struct thread *) threads;
static struct process main_process;
static struct lock pause_lock;
static _Atomic bool paused;
static _Atomic(struct process *) paused_process;

void threads_init(void)
{
	main_process.id = channel_new_process();
	main_process.is_instrumented = !options.starts_uninstrumented;
}

struct thread *threads_first(void)
{
	return atomic_load(&threads);
}

static struct thread *allocate(void)
{
	for (struct thread *thread = threads_first(); thread; thread = thread->next)
		if (!atomic_load(&thread->in_use) && !atomic_exchange(&thread->in_use, 1))
			return thread;
	struct thread *thread = thread_map();
	if (!thread)
		return NULL;
	thread->in_use = 1;
	thread->next = threads_first();
	while (!atomic_compare_exchange_weak(&threads, &thread->next, thread))
		;
	return thread;
}

struct thread *threads_add(struct process *process)
{
	struct thread *thread = allocate();
	if (!thread)
		return NULL;
	thread->context = (struct context){ .self = &thread->context, .code_segment = CODE_SEGMENT_64 };
	thread->fs_base = 0;
	thread->is_collecting = !options.starts_uncollected;
	thread->bank = NULL;
	thread->rseq = (struct rseq_user){ 0 };
	thread->sandbox = (struct sandbox_rules){ 0 };
	thread->id = channel_new_thread();
	thread->process = process ? process : &main_process;
	thread->alternate_stack = (stack_t){ .ss_flags = SS_DISABLE };
	atomic_fetch_add(&thread->process->threads, 1);
	return thread;
}

void threads_remove(struct thread *thread)
{
	if (thread->exec_arguments)
		own_unmap(thread->exec_arguments, thread->exec_argument_bytes);
	thread->exec_arguments = NULL;
	atomic_store(&thread->recording, false);
	atomic_store(&thread->in_use, 0);
}

void threads_exit(struct thread *thread, long status)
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
			threads_remove(other);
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

void threads_join_recorders(struct thread *thread)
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
