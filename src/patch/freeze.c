#include "patch/freeze.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/thread.h"
#include "launch/proc.h"
#include "patch/foothold.h"
#include "patch/glimpse.h"
#include "patch/interruption.h"
#include "patch/timeouts.h"
#include "x86/machine.h"

#define SPIN_S 300e-6 // a thread on a core stops well within this

struct freezer {
	const struct freeze_order *order;
	struct frozen frozen;
	struct map seized, clocks;
	struct stop stop;
	double stopped_at;
	struct error *error;
};

struct target {
	pid_t tid;
	struct sleep sleep;
};

typedef VEC(struct target) targets_t;

static int poll_stop(pid_t tid, bool *is_gone)
{
	siginfo_t stop = { 0 };
	*is_gone = waitid(P_PID, tid, &stop, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) ||
		   (stop.si_pid && stop.si_code != CLD_TRAPPED);
	return *is_gone ? 0 : stop.si_status;
}

// The child of a vfork runs the same code, and its parent cannot stop.
static bool is_starting_process(const struct blocked_call *call)
{
	return call->number == SYS_vfork || call->number == SYS_clone || call->number == SYS_clone3;
}

int frozen_wait(pid_t tid, double patience)
{
	for (double began = clock_now();;) {
		bool is_gone;
		int status = poll_stop(tid, &is_gone);
		double waited = clock_now() - began;
		if (status || is_gone || waited > patience)
			return status;
		struct blocked_call call;
		if (waited < SPIN_S)
			sched_yield();
		else if (proc_blocked_call(tid, &call) && is_starting_process(&call))
			return poll_stop(tid, &is_gone);
		else
			usleep(50);
	}
}

void frozen_move(struct frozen_thread *thread, uint64_t pc)
{
	thread->registers.rip = pc;
	interruption_prepare(thread);
}

static bool has_exited(pid_t tid)
{
	scoped(mem) char *status = proc_read(tid, "status", NULL);
	return !status || strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX");
}

// From here on a signal stops the thread instead of running its handler. Lists it, unless it may sleep on.
static struct error *seize(struct freezer *freezer, pid_t tid, targets_t *to_stop)
{
	const struct freeze_order *order = freezer->order;
	map_insert(&freezer->seized, tid);
	if (ptrace(PTRACE_SEIZE, tid, 0, 0)) {
		int errnum = errno;
		return has_exited(tid) ? NULL : error_os(errnum, "ptrace");
	}
	if (freezer->frozen.memory < 0)
		freezer->frozen.memory = proc_open_memory(tid, O_RDWR);
	struct blocked_call call;
	bool is_asleep = !order->only && proc_blocked_call(tid, &call);
	if (is_asleep && order->is_gated && order->is_gated(order->context, call.pc)) {
		vec_push(&freezer->frozen.sleepers, { tid, call.sp });
		return NULL;
	}
	if (is_asleep && is_starting_process(&call))
		return error_explained(EAGAIN, "it is starting a process");
	struct target target = { tid };
	enum timeout_kind timeout = is_asleep && !foothold_may_be_at(call.pc, foothold_resume + SYSCALL_SIZE)
					    ? timeout_of(order->pid, freezer->frozen.memory, &call).kind
					    : TIMEOUT_NONE;
	if (timeout != TIMEOUT_NONE && timeout != TIMEOUT_OPAQUE)
		target.sleep = sleep_of(order->pid, tid, &freezer->clocks);
	if (timeout != TIMEOUT_NONE && target.sleep.since == 0 && order->is_patient)
		return error_explained(EAGAIN, "a thread is waiting with a timeout");
	freezer->stop.threads += !is_asleep;
	vec_push(to_stop, target);
	return NULL;
}

static bool take_stopped(struct frozen *frozen, struct target target, int status)
{
	struct frozen_thread thread = { frozen->pid, target.tid, &frozen->foothold };
	if (target.sleep.since > 0 && sleep_lasted(target.tid, target.sleep))
		thread.asleep_since = target.sleep.since;
	if (!status || !interruption_begin(&thread, status))
		return false;
	interruption_prepare(&thread); // in case tare dies before the thaw
	vec_push(&frozen->threads, thread);
	return true;
}

static struct error *stop_threads(struct freezer *freezer, const targets_t *targets)
{
	if (freezer->stopped_at == 0)
		freezer->stopped_at = clock_now();
	vec_each (target, targets)
		ptrace(PTRACE_INTERRUPT, target->tid, 0, 0);
	struct error *error = NULL;
	vec_each (target, targets)
		if (!take_stopped(&freezer->frozen, *target, frozen_wait(target->tid, STOP_PATIENCE_S)) &&
		    !has_exited(target->tid) && !error)
			error = error_explained(EAGAIN, "thread %d does not stop", target->tid);
	return error;
}

static struct error *stop_process(struct freezer *freezer)
{
	const struct freeze_order *order = freezer->order;
	struct frozen *frozen = &freezer->frozen;
	// A thread that is still running can start another.
	for (bool is_first = true;; is_first = false) {
		scoped(vec) pids_t tids = order->only ? (pids_t){ 0 } : proc_threads(order->pid);
		scoped(vec) targets_t to_stop = { 0 };
		if (order->only)
			vec_push(&tids, order->only);
		vec_each (tid, &tids)
			TRY(map_find(&freezer->seized, *tid) ? NULL : seize(freezer, *tid, &to_stop));
		if (is_first && !to_stop.count && order->needs_hands && frozen->sleepers.count)
			return error_explained(EAGAIN, "all its threads are asleep");
		if (!to_stop.count)
			break;
		TRY(stop_threads(freezer, &to_stop));
	}
	if (!frozen->threads.count && !frozen->sleepers.count)
		return error_os(ESRCH, "process %d", order->pid);
	return frozen->memory < 0 ? error_explained(EAGAIN, "its memory cannot be opened") : NULL;
}

static void thaw(struct frozen *frozen)
{
	// A signal that the program ignores wakes a thread that is traced.
	vec_each (sleeper, &frozen->sleepers) {
		bool is_gone;
		take_stopped(frozen, (struct target){ sleeper->tid }, poll_stop(sleeper->tid, &is_gone));
	}
	vec_each (thread, &frozen->threads)
		interruption_end(thread);
}

// Only a tracer may write to code, and only its end lets go of a thread without stopping it.
static void *trace(void *context)
{
	struct freezer *freezer = context;
	const struct freeze_order *order = freezer->order;
	freezer->frozen.has_handlers = !order->only && proc_has_handlers(order->pid);
	freezer->error = stop_process(freezer);
	freezer->stop.stopping_s = freezer->stopped_at > 0 ? clock_now() - freezer->stopped_at : 0;
	freezer->error = freezer->error ?: order->work(order->context, &freezer->frozen);
	thaw(&freezer->frozen);
	freezer->stop.seconds = freezer->stopped_at > 0 ? clock_now() - freezer->stopped_at : 0;
	return (void *)(intptr_t)gettid();
}

struct error *freeze(const struct freeze_order *order, struct stop *stop)
{
	struct freezer freezer = { order, { order->pid, .memory = -1 } };
	*stop = freezer.stop;
	if (!glimpse_finish(order->pid))
		return error_explained(EAGAIN, "a thread does not stop");
	pthread_t tracer;
	void *tid = NULL;
	int errnum = thread_start(&tracer, trace, &freezer);
	if (!errnum)
		pthread_join(tracer, &tid);
	// The kernel wakes the joiner before it lets go of the sleepers.
	while (freezer.seized.count > freezer.frozen.threads.count &&
	       !syscall(SYS_tgkill, getpid(), (intptr_t)tid, 0))
		sched_yield();
	drop_fd(&freezer.frozen.memory);
	vec_free(&freezer.frozen.threads);
	vec_free(&freezer.frozen.sleepers);
	drop_map(&freezer.seized);
	drop_map_and_values(&freezer.clocks);
	*stop = freezer.stop;
	return errnum ? error_os(errnum, "start a thread") : freezer.error;
}

// The kernel saves the interrupted address two words before the segment registers, which are always the same.
static void find_signal_frames(int memory, uint64_t sp, addresses_t *found)
{
	enum { DEEPEST_HANDLER = 64 << 10 };
	const uint64_t segments = 0x33, segments_mask = 0xffffffffffff;
	uint64_t words[DEEPEST_HANDLER / 8];
	ssize_t size = pread(memory, words, sizeof(words), (off_t)(sp & -8ULL));
	for (ssize_t i = 2; i < size / 8; i++)
		if ((words[i] & segments_mask) == segments)
			vec_push(found, words[i - 2]);
}

addresses_t frozen_interrupted_addresses(const struct frozen *frozen)
{
	addresses_t found = { 0 };
	if (!frozen->has_handlers)
		return found;
	vec_each (thread, &frozen->threads)
		find_signal_frames(frozen->memory, thread->registers.rsp, &found);
	vec_each (sleeper, &frozen->sleepers)
		find_signal_frames(frozen->memory, sleeper->sp, &found);
	return found;
}
