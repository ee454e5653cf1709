#include "target/translator/clone.h"

#include "target/translator/channel.h"
#include "target/translator/code_cache.h"
#include "target/translator/notes.h"
#include "target/translator/recorder.h"
#include "target/translator/rseq.h"
#include "target/translator/signals.h"
#include "target/translator/threads.h"
#include "target/translator/watch.h"

#include <linux/sched.h>

// All four calls, in the form of clone or clone3.
struct request {
	long number;
	uint64_t arguments[6];
	union {
		struct clone_args known;
		char bytes[PAGE_BYTES];
	} extended;
	uint64_t flags, stack_top, tls;
};

static long read_extended(struct request *request)
{
	const struct clone_args *known = &request->extended.known;
	size_t size = request->arguments[1];
	if (size < CLONE_ARGS_SIZE_VER0 || size > sizeof(request->extended))
		return size < CLONE_ARGS_SIZE_VER0 ? -EINVAL : -E2BIG;
	if (!guest_copy(&request->extended, as_pointer(request->arguments[0]), size))
		return -EFAULT;
	if (!known->stack != !known->stack_size)
		return -EINVAL;
	request->arguments[0] = (uint64_t)&request->extended;
	request->flags = known->flags;
	request->stack_top = known->stack + known->stack_size;
	request->tls = known->tls;
	return 0;
}

static long read_request(struct request *request, long number, const uint64_t arguments[6])
{
	request->number = number == SYS_clone3 ? SYS_clone3 : SYS_clone;
	memcpy(request->arguments, arguments, sizeof(request->arguments));
	if (number == SYS_clone3)
		return read_extended(request);
	if (number != SYS_clone) {
		request->arguments[0] = SIGCHLD | (number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0);
		request->arguments[1] = 0;
	}
	request->flags = (uint32_t)request->arguments[0];
	request->stack_top = request->arguments[1];
	request->tls = request->arguments[4];
	return 0;
}

// The kernel starts the child on the translator's stack, not on the one that the program gave.
static void set_real_stack(struct request *request, void *top)
{
	if (request->number == SYS_clone) {
		request->arguments[1] = (uint64_t)top;
		return;
	}
	request->extended.known.stack_size = top ? THREAD_STACK_BYTES : 0;
	request->extended.known.stack = (uint64_t)top - request->extended.known.stack_size;
}

static void apply_to_child(struct thread *child, const struct request *request)
{
	if (request->stack_top)
		child->context.registers[RSP] = request->stack_top;
	if (request->flags & CLONE_SETTLS)
		child->fs_base = request->tls;
	child->inherits_handlers = !(request->flags & CLONE_CLEAR_SIGHAND);
}

static void start_child(void *argument)
{
	struct thread *child = argument;
	thread_adopt(child);
	if (child->process == &child->own_process)
		recorder_announce_self(child, 0);
	if (!child->inherits_handlers)
		signals_init(child->process);
	signals_set_mask(child->blocked_outside);
	child->run(child);
}

// A process must be known to the collector before its parent can end and take their image with it.
static void announce_process(uint32_t thread, uint32_t process, uint32_t flags)
{
	recorder_announce((struct cache_origin){ .thread = thread, .process = process, .flags = flags });
}

static void bequeath_memory(struct thread *parent, uint32_t process)
{
	notes_write(parent, CACHE_NOTE_FORK, process, 0);
	recorder_stop(parent);
}

static void give_own_process(struct thread *child, struct thread *parent)
{
	atomic_fetch_sub(&child->process->threads, 1);
	memcpy(child->own_process.actions, child->process->actions, sizeof(child->own_process.actions));
	memcpy(child->own_process.limits, child->process->limits, sizeof(child->own_process.limits));
	child->own_process.id = channel_new_process();
	child->own_process.threads = 1;
	child->own_process.is_instrumented = parent->process->is_instrumented;
	child->own_process.is_in_needless_region = parent->process->is_in_needless_region;
	child->is_collecting = parent->is_collecting;
	child->process = &child->own_process;
	bequeath_memory(parent, child->process->id);
	announce_process(child->id, child->process->id, 0);
}

static long share_memory(struct thread *parent, struct request *request)
{
	struct thread *child = threads_add(parent->process);
	if (!child)
		return -ENOMEM;
	bool is_thread = request->flags & CLONE_THREAD;
	if (!is_thread)
		give_own_process(child, parent);
	child->context = parent->context;
	child->context.self = &child->context;
	child->context.registers[RAX] = 0;
	watch_reset(child);
	child->run = parent->run;
	child->fs_base = parent->fs_base;
	child->blocked_outside = parent->blocked_outside;
	if (request->flags & CLONE_VFORK)
		child->alternate_stack = parent->alternate_stack;
	apply_to_child(child, request);
	set_real_stack(request, thread_stack_top(child));
	long result = clone_and_call(request->number, request->arguments, start_child, child);
	if (result < 0 && is_thread)
		atomic_fetch_sub(&parent->process->threads, 1);
	else if (result < 0)
		announce_process(child->id, child->process->id, CACHE_PROCESS_ENDS);
	if (result < 0 || (!is_thread && request->flags & CLONE_VFORK)) {
		rseq_release(child);
		threads_remove(child);
	}
	return result;
}

static long copy_memory(struct thread *thread, struct request *request)
{
	uint32_t child_thread = channel_new_thread(), child_process = channel_new_process();
	const uint64_t *a = request->arguments;
	set_real_stack(request, NULL);
	bequeath_memory(thread, child_process);
	lock_acquire(&translation_lock);
	announce_process(child_thread, child_process, 0);
	long result =
		system_call(request->number, (long)a[0], (long)a[1], (long)a[2], (long)a[3], (long)a[4], 0);
	lock_release(&translation_lock);
	if (result < 0)
		announce_process(child_thread, child_process, CACHE_PROCESS_ENDS);
	if (result != 0)
		return result;
	rseq_keep_only(thread);
	threads_keep_only(thread, child_thread, child_process);
	thread->sandbox.dispatches = false;
	recorder_announce_self(thread, 0);
	apply_to_child(thread, request);
	if (!thread->inherits_handlers)
		signals_init(thread->process);
	return 0;
}

long clone_run(struct thread *thread, long number, const uint64_t arguments[6])
{
	struct request request;
	long result = read_request(&request, number, arguments);
	if (result)
		return result;
	if (!signals_block_all(thread, &thread->blocked_outside))
		return SYSCALL_RESTART;
	recorder_stop(thread);
	result = request.flags & CLONE_VM ? share_memory(thread, &request) : copy_memory(thread, &request);
	signals_set_mask(thread->blocked_outside);
	return result;
}
