#include "patch/freeze.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "launch/peek.h"
#include "patch/brief_stop.h"
#include "patch/code_cave.h"
#include "patch/interruption.h"
#include "patch/timeouts.h"
#include "patch/tracer.h"
#include "x86/machine.h"

#define TRAP_PATIENCE_S 10.0 // for a thread that may have a trap's signal on its way

enum { IS_STOPPED = 1, BLOCKS_TRAPS = 2 }; // of a thread that is seized

enum tracer_kind { THREAD_AT_FIRST, OWN_PROCESS, THREAD_FOR_GOOD };

struct freezer {
	const struct freeze_order *order;
	enum tracer_kind kind;
	struct frozen frozen;
	struct map seized, clocks;
	struct stop stop;
	double stopped_at;
	bool has_closed_gates, has_worked, wants_process;
	struct error *error;
};

struct target {
	pid_t tid;
	struct sleep sleep;
	struct request request;
	bool is_running;
};

typedef VEC(struct target) targets_t;

void frozen_move(struct frozen_thread *thread, uint64_t pc)
{
	thread->registers.rip = pc;
	interruption_prepare(thread);
}

void frozen_set_gs(struct frozen *frozen, uint64_t base)
{
	vec_each (thread, &frozen->threads) {
		thread->registers.gs_base = base;
		interruption_prepare(thread);
	}
}

static bool has_exited(pid_t tid)
{
	scoped(mem) char *status = proc_read(tid, "status", NULL);
	return !status || strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX");
}

// From here on a signal stops the thread instead of running its handler, and so does starting another task.
static struct error *seize(struct freezer *freezer, pid_t tid, bool *is_there)
{
	map_insert(&freezer->seized, tid);
	long options = freezer->order->only ? 0 : PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK;
	*is_there = !ptrace(PTRACE_SEIZE, tid, 0, options);
	int errnum = errno;
	if (*is_there && freezer->frozen.memory < 0)
		freezer->frozen.memory = proc_open_memory(tid, O_RDWR);
	if (*is_there || has_exited(tid))
		return NULL;
	return proc_status_number(tid, "TracerPid") == gettid()
		       ? error_explained(EAGAIN, "it is starting a thread")
		       : error_os(errnum, "ptrace");
}

// Also finds what the stop would make the call forget.
static enum stop_effect foresee_stop(struct freezer *freezer, const struct blocked_call *call,
				     struct target *target)
{
	pid_t pid = freezer->order->pid;
	if (cave_may_be_at(call->pc, cave_resume + SYSCALL_SIZE))
		return STOP_REPAIRED;
	if (has_own_mask(call) && proc_signals(target->tid, "SigPnd") | proc_signals(target->tid, "ShdPnd"))
		return STOP_SHOWS;
	if (!freezer->frozen.has_handlers)
		target->request = request_of(target->tid, freezer->frozen.memory, call);
	enum timeout_kind timeout = timeout_of(pid, freezer->frozen.memory, call).kind;
	if (timeout != TIMEOUT_NONE && timeout != TIMEOUT_OPAQUE)
		target->sleep = sleep_of(pid, target->tid, &freezer->clocks);
	return timeout != TIMEOUT_NONE && target->sleep.since == 0 ? STOP_SHOWS
								   : interruption_effect(call->number);
}

static bool has_trap_in(pid_t tid, const char *set)
{
	return proc_signals(tid, set) & SIGNAL_BIT(SIGTRAP);
}

// The kernel would reset the action for SIGTRAP if the thread ignores or blocks it.
static bool can_trap(struct freezer *freezer, pid_t tid, const struct blocked_call *call)
{
	bool blocks = has_trap_in(tid, "SigBlk");
	map_find(&freezer->seized, tid)->number = blocks ? BLOCKS_TRAPS : 0;
	return !cave_may_be_at(call->pc, cave_resume + SYSCALL_SIZE) && !has_trap_in(tid, "SigIgn") &&
	       !((blocks || has_own_mask(call)) && has_trap_in(tid, "SigCgt"));
}

// The kernel saves the interrupted address two words before the segment registers, which are always the same.
static void find_signal_frames(int memory, pid_t tid, uint64_t sp, addresses_t *found)
{
	enum { DEEPEST_HANDLER = 64 << 10 };
	const uint64_t segments = 0x33, segments_mask = 0xffffffffffff;
	uint64_t words[DEEPEST_HANDLER / 8];
	sp &= -8ULL;
	// The first stops at the guard of the next stack.
	ssize_t size = (ssize_t)peek_memory(tid, sp, words, sizeof(words))
			       ?: pread(memory, words, sizeof(words), (off_t)sp);
	for (ssize_t i = 2; i < size / 8; i++)
		if ((words[i] & segments_mask) == segments)
			vec_push(found, words[i - 2]);
}

// Reading an open file takes a quarter of the time, and a sleeper is looked at again while others wait.
static int open_call(pid_t tid)
{
	enum { SPARE_FILES = 64 };
	scoped(fd) int file = proc_open_call(tid);
	return file < getdtablesize() - SPARE_FILES ? take_fd(&file) : -1;
}

static void add_sleeper(struct freezer *freezer, pid_t tid, const struct blocked_call *call, bool is_gated)
{
	struct frozen *frozen = &freezer->frozen;
	bool is_held = freezer->order->keeps_code || (is_gated && freezer->has_closed_gates);
	vec_push(&frozen->sleepers,
		 { tid, call->sp, call->pc, is_gated, is_held, is_held ? -1 : open_call(tid) });
	if (frozen->has_handlers && freezer->order->reads_stacks) // While it is traced, no more can begin.
		find_signal_frames(frozen->memory, tid, call->sp, &frozen->interrupted_sleep);
}

static bool sleeps_on(const struct sleeper *sleeper)
{
	struct blocked_call call;
	bool is_blocked = sleeper->call < 0 ? proc_blocked_call(sleeper->tid, &call)
					    : proc_read_call(sleeper->call, &call);
	return is_blocked && call.pc == sleeper->pc && call.sp == sleeper->sp;
}

// Beginning again in a process of its own is not worth a second stop of the others.
static bool is_spared(const struct freezer *freezer, uint64_t pc)
{
	const struct freeze_order *order = freezer->order;
	return (freezer->kind == OWN_PROCESS ||
		(freezer->kind == THREAD_AT_FIRST && freezer->stopped_at == 0)) &&
	       (order->moves_gates || (order->is_spared && order->is_spared(order->context, pc)));
}

// Lists a thread among the sleepers, or else among those to stop.
static struct error *sort_out(struct freezer *freezer, pid_t tid, targets_t *to_stop)
{
	const struct freeze_order *order = freezer->order;
	struct target target = { tid };
	struct blocked_call call;
	target.is_running = order->only || !proc_blocked_call(tid, &call) || call.number == SYS_rt_sigreturn;
	if (target.is_running) {
		vec_push(to_stop, target);
		return NULL;
	}
	bool is_gated = order->is_gated && order->is_gated(order->context, call.pc);
	if (!is_gated && is_starting_process(&call))
		return error_explained(EAGAIN, "it is starting a process");
	bool is_left =
		is_gated || (order->keeps_code &&
			     (!order->stops_sleepers || foresee_stop(freezer, &call, &target) == STOP_SHOWS));
	bool is_trapped =
		!is_left &&
		((is_spared(freezer, call.pc) && !has_own_mask(&call) && can_trap(freezer, tid, &call)) ||
		 (foresee_stop(freezer, &call, &target) == STOP_SHOWS && can_trap(freezer, tid, &call)));
	if (is_trapped && freezer->kind == THREAD_AT_FIRST) {
		freezer->wants_process = true;
		return error_explained(EAGAIN, "a sleeper needs a trap");
	}
	if (is_left || is_trapped)
		add_sleeper(freezer, tid, &call, is_gated);
	else
		vec_push(to_stop, target);
	return NULL;
}

// Only a thread of its own can map memory in a process.
static struct error *find_hands(struct freezer *freezer, targets_t *to_stop)
{
	__auto_type sleepers = &freezer->frozen.sleepers;
	for (enum stop_effect worst = STOP_RESUMED; freezer->order->may_wake && worst < STOP_SHOWS; worst++)
		for (size_t i = 0; i < sleepers->count; i++) {
			struct target target = { sleepers->items[i].tid };
			struct blocked_call call;
			if (!proc_blocked_call(target.tid, &call) ||
			    (interruption_effect(call.number) <= worst &&
			     foresee_stop(freezer, &call, &target) <= worst)) {
				drop_fd(&sleepers->items[i].call);
				vec_swap_remove(sleepers, i);
				vec_push(to_stop, target);
				return NULL;
			}
		}
	return error_explained(EAGAIN, "all its threads are asleep");
}

// False unless it stands still outside a clone. A child of fork has been given copies of the traps.
static bool take_stopped(struct freezer *freezer, struct target target, int status)
{
	struct frozen *frozen = &freezer->frozen;
	uint64_t *flags = &map_find(&freezer->seized, target.tid)->number;
	*flags |= status ? IS_STOPPED : 0;
	unsigned long child;
	if (status >> 8 == PTRACE_EVENT_FORK && !ptrace(PTRACE_GETEVENTMSG, target.tid, 0, &child) &&
	    !freezer->has_worked) {
		scoped(fd) int memory = proc_open_memory((pid_t)child, O_RDWR);
		traps_lift(&frozen->traps, memory);
	}
	if (!status || status >> 8 == PTRACE_EVENT_FORK || status >> 8 == PTRACE_EVENT_CLONE)
		return false;
	struct frozen_thread thread = { frozen->pid, target.tid, &frozen->cave };
	if (target.sleep.since > 0 && sleep_lasted(target.tid, target.sleep))
		thread.asleep_since = target.sleep.since;
	if (!interruption_begin(&thread,
				traps_undo_hit(&frozen->traps, target.tid, status, *flags & BLOCKS_TRAPS)))
		return false;
	if (will_restart_syscall(&thread))
		request_restore(target.tid, frozen->memory, &target.request);
	interruption_prepare(&thread); // in case tare dies before the thaw
	vec_push(&frozen->threads, thread);
	return true;
}

// One that was running may have fallen asleep while tare looked at the others.
static struct error *stop_threads(struct freezer *freezer, const targets_t *targets)
{
	if (freezer->stopped_at == 0)
		freezer->stopped_at = clock_now();
	scoped(vec) targets_t asked = { 0 };
	struct error *error = NULL;
	vec_each (target, targets) {
		size_t before = asked.count;
		if (target->is_running && freezer->seized.count > 1)
			error = error ?: sort_out(freezer, target->tid, &asked);
		else
			vec_push(&asked, *target);
		if (asked.count > before)
			ptrace(PTRACE_INTERRUPT, target->tid, 0, 0);
	}
	vec_each (target, &asked) {
		freezer->stop.threads += target->is_running;
		if (!take_stopped(freezer, *target, frozen_wait(target->tid, STOP_PATIENCE_S)) &&
		    !has_exited(target->tid) && !error)
			error = error_explained(EAGAIN, "thread %d does not stop", target->tid);
	}
	return error;
}

static struct error *seize_newcomers(struct freezer *freezer, targets_t *to_stop)
{
	const struct freeze_order *order = freezer->order;
	scoped(vec) pids_t tids = order->only ? (pids_t){ 0 } : proc_threads(order->pid);
	if (order->only)
		vec_push(&tids, order->only);
	vec_each (tid, &tids) {
		bool is_new = false;
		TRY(map_find(&freezer->seized, *tid) ? NULL : seize(freezer, *tid, &is_new));
		TRY(is_new && !order->stops_nobody ? sort_out(freezer, *tid, to_stop) : NULL);
	}
	return NULL;
}

// A gate or a trap holds only a thread that is seen to sleep on after it was shut. Any other is sorted out
// anew.
static struct error *look_again(struct freezer *freezer, bool at_gates, targets_t *to_stop, bool *is_settled)
{
	__auto_type sleepers = &freezer->frozen.sleepers;
	*is_settled = true;
	for (size_t i = sleepers->count; i--;) {
		struct sleeper *sleeper = &sleepers->items[i];
		if (sleeper->is_held || sleeper->is_gated != at_gates ||
		    (sleeper->is_held = sleeps_on(sleeper)))
			continue;
		*is_settled = false;
		pid_t tid = sleeper->tid;
		drop_fd(&sleeper->call);
		vec_swap_remove(sleepers, i);
		TRY(sort_out(freezer, tid, to_stop));
	}
	return NULL;
}

static struct error *close_gates(struct freezer *freezer, targets_t *to_stop)
{
	const struct freeze_order *order = freezer->order;
	if (!order->is_gated || freezer->has_closed_gates)
		return NULL;
	freezer->has_closed_gates = order->close_gates(order->context);
	return freezer->has_closed_gates ? look_again(freezer, true, to_stop, &(bool){ false })
					 : error_os(ESRCH, "process %d", order->pid);
}

static struct error *trap_sleepers(struct freezer *freezer, targets_t *to_stop, bool *is_settled)
{
	struct frozen *frozen = &freezer->frozen;
	vec_each (sleeper, &frozen->sleepers)
		if (!sleeper->is_held && !traps_cover(&frozen->traps, sleeper->pc) &&
		    !traps_set(&frozen->traps, frozen->memory, sleeper->pc))
			return error_explained(EAGAIN, "a thread sleeps in code that cannot be written");
	return look_again(freezer, false, to_stop, is_settled);
}

// Until a round finds nothing to do: a thread that is still running can start another, or wake one.
static struct error *stop_process(struct freezer *freezer)
{
	const struct freeze_order *order = freezer->order;
	struct frozen *frozen = &freezer->frozen;
	for (bool is_settled = false; !is_settled;) {
		scoped(vec) targets_t to_stop = { 0 };
		TRY(seize_newcomers(freezer, &to_stop));
		TRY(close_gates(freezer, &to_stop));
		if (!to_stop.count && order->needs_hands && !frozen->threads.count && frozen->sleepers.count)
			TRY(find_hands(freezer, &to_stop));
		TRY(to_stop.count ? NULL : trap_sleepers(freezer, &to_stop, &is_settled));
		TRY(to_stop.count ? stop_threads(freezer, &to_stop) : NULL);
	}
	if (!frozen->threads.count && !frozen->sleepers.count && !order->stops_nobody)
		return error_os(ESRCH, "process %d", order->pid);
	return frozen->memory < 0 ? error_explained(EAGAIN, "its memory cannot be opened") : NULL;
}

static void let_go(struct frozen *frozen, size_t first)
{
	for (size_t i = first; i < frozen->threads.count; i++)
		interruption_end(&frozen->threads.items[i]);
}

// Of those that were left asleep, one may have met a trap, or a signal: even one that the program ignores
// wakes a thread that is traced. Gives the status of its stop, or 0.
static int catch_if_woken(const struct frozen *frozen, pid_t tid)
{
	bool is_gone;
	int status = frozen_poll(tid, &is_gone);
	if (status || is_gone || !frozen->traps.count)
		return status;
	// One that has met a trap by now is in no system call.
	struct blocked_call call;
	return proc_blocked_call(tid, &call) || ptrace(PTRACE_INTERRUPT, tid, 0, 0)
		       ? 0
		       : frozen_wait(tid, TRAP_PATIENCE_S);
}

static void collect_woken(struct freezer *freezer)
{
	map_each (entry, &freezer->seized) {
		pid_t tid = (pid_t)entry->key;
		if (entry->number & IS_STOPPED)
			continue;
		size_t before = freezer->frozen.threads.count;
		take_stopped(freezer, (struct target){ tid }, catch_if_woken(&freezer->frozen, tid));
		let_go(&freezer->frozen, before);
	}
}

// Those that were stopped are ready to go on by themselves.
static void give_up(void *context)
{
	const struct freezer *freezer = context;
	const struct frozen *frozen = &freezer->frozen;
	traps_lift(&frozen->traps, frozen->memory);
	map_each (entry, &freezer->seized) {
		pid_t tid = (pid_t)entry->key;
		int status = catch_if_woken(frozen, tid);
		if (status)
			traps_undo_hit(&frozen->traps, tid, status, entry->number & BLOCKS_TRAPS);
	}
}

// Only a tracer may write to code.
static bool trace(void *context)
{
	struct freezer *freezer = context;
	struct frozen *frozen = &freezer->frozen;
	const struct freeze_order *order = freezer->order;
	frozen->has_handlers = !order->only && proc_has_handlers(order->pid);
	freezer->error = stop_process(freezer);
	freezer->stop.stopping_s += freezer->stopped_at > 0 ? clock_now() - freezer->stopped_at : 0;
	freezer->has_worked = !freezer->error;
	freezer->error = freezer->error ?: order->work(order->context, frozen);
	traps_lift(&frozen->traps, frozen->memory);
	let_go(frozen, 0);
	freezer->stop.seconds += freezer->stopped_at > 0 ? clock_now() - freezer->stopped_at : 0;
	collect_woken(freezer);
	return freezer->seized.count > frozen->threads.count;
}

static void drop_freezer(struct freezer *freezer)
{
	drop_fd(&freezer->frozen.memory);
	vec_free(&freezer->frozen.threads);
	vec_each (sleeper, &freezer->frozen.sleepers)
		drop_fd(&sleeper->call);
	vec_free(&freezer->frozen.sleepers);
	vec_free(&freezer->frozen.interrupted_sleep);
	vec_free(&freezer->frozen.traps);
	drop_map(&freezer->seized);
	drop_map_and_values(&freezer->clocks);
	error_free(freezer->error);
}

struct error *freeze(const struct freeze_order *order, struct stop *stop)
{
	static pid_t refused; // Yama may let only a process's ancestors trace it, and logs each refusal.
	*stop = (struct stop){ 0 };
	if (!brief_stop_finish(order->pid))
		return error_explained(EAGAIN, "a thread does not stop");
	for (enum tracer_kind kind = order->pid == refused ? THREAD_FOR_GOOD : THREAD_AT_FIRST;; kind++) {
		scoped(freezer) struct freezer freezer = {
			order, kind, { order->pid, .memory = -1 }, .stop = { stop->seconds, stop->stopping_s }
		};
		TRY(tracer_run(&(struct tracer){ trace, kind == OWN_PROCESS ? give_up : NULL, &freezer }));
		*stop = freezer.stop;
		LOG("patch", "a %s froze process %d, with %zu threads stopped and %zu asleep: %s",
		    kind == OWN_PROCESS ? "process" : "thread", order->pid, freezer.frozen.threads.count,
		    freezer.frozen.sleepers.count,
		    freezer.wants_process ? "that takes a process"
		    : freezer.error       ? error_message(freezer.error)
					  : "done");
		if (kind == OWN_PROCESS && !freezer.has_worked && error_errno(freezer.error) == EPERM)
			refused = order->pid;
		else if (!freezer.wants_process)
			return take(freezer.error);
	}
}

addresses_t frozen_interrupted_addresses(const struct frozen *frozen)
{
	addresses_t found = { 0 };
	if (!frozen->has_handlers)
		return found;
	vec_each (thread, &frozen->threads)
		find_signal_frames(frozen->memory, thread->tid, thread->registers.rsp, &found);
	vec_each (pc, &frozen->interrupted_sleep)
		vec_push(&found, *pc);
	return found;
}

addresses_t frozen_fixed_addresses(const struct frozen *frozen)
{
	addresses_t found = frozen_interrupted_addresses(frozen);
	vec_each (sleeper, &frozen->sleepers) {
		vec_push(&found, sleeper->pc);
		vec_push(&found, sleeper->pc - SYSCALL_SIZE);
	}
	return found;
}
