#include "patch/brief_stop.h"

#include <math.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/invariant.h"
#include "patch/interruption.h"

// Like tracing itself, this belongs to the thread rather than to any one caller.
static VEC(struct brief_stop) under_way;
static _Atomic double held_until[256]; // by the low bits of a thread's id

static _Atomic double *hold_of(pid_t tid)
{
	return &held_until[tid % COUNT_OF(held_until)];
}

bool brief_stop_may_have_held(pid_t tid, double since)
{
	return *hold_of(tid) >= since;
}

// `status` is 0 if the thread has died.
static void conclude(size_t index, pid_t tid, int status)
{
	struct brief_stop brief_stop = under_way.items[index];
	vec_swap_remove(&under_way, index);
	struct frozen_thread thread = { brief_stop.pid, tid, brief_stop.cave };
	if (status && interruption_begin(&thread, status)) {
		brief_stop.look(brief_stop.context, &thread);
		interruption_end(&thread);
	} else {
		ptrace(PTRACE_DETACH, tid, 0, thread.signal);
	}
	*hold_of(brief_stop.tid) = clock_now();
	brief_stop.done(brief_stop.context);
}

bool brief_stop_start(struct brief_stop brief_stop, double patience)
{
	INVARIANT(gettid() == getpid());
	if (ptrace(PTRACE_SEIZE, brief_stop.tid, 0, 0))
		return false;
	*hold_of(brief_stop.tid) = INFINITY;
	ptrace(PTRACE_INTERRUPT, brief_stop.tid, 0, 0);
	vec_push(&under_way, brief_stop);
	// Yielding could keep tare from its core for milliseconds, and the thread would wait for as long.
	int status = 0;
	for (double deadline = clock_now() + patience; !status && clock_now() < deadline;)
		status = frozen_wait(brief_stop.tid, -1);
	if (status)
		conclude(under_way.count - 1, brief_stop.tid, status);
	return true;
}

bool brief_stop_on_status(pid_t tid, int status)
{
	for (size_t i = 0; i < under_way.count; i++) {
		const struct brief_stop *brief_stop = &under_way.items[i];
		// An exec gives a thread the id of its process.
		if (brief_stop->tid == tid || (brief_stop->pid == tid && kill(brief_stop->tid, 0))) {
			conclude(i, tid, WIFSTOPPED(status) ? status >> 8 : 0);
			return WIFSTOPPED(status);
		}
	}
	return false;
}

bool brief_stop_finish(pid_t id)
{
	bool is_finished = true;
	for (size_t i = under_way.count; i--;) {
		pid_t tid = under_way.items[i].tid;
		if (id && id != tid && id != under_way.items[i].pid)
			continue;
		int status = frozen_wait(tid, STOP_PATIENCE_S);
		if (status)
			conclude(i, tid, status);
		else
			is_finished = false;
	}
	return is_finished;
}

void brief_stop_abandon_all(void)
{
	brief_stop_finish(0);
	vec_free(&under_way);
}
