#include "patch/glimpse.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "patch/interruption.h"

// Like tracing itself, this belongs to the thread rather than to any one caller.
static VEC(struct glimpse) under_way;

// `status` is 0 if the thread has died.
static void conclude(size_t index, pid_t tid, int status)
{
	struct glimpse glimpse = under_way.items[index];
	vec_swap_remove(&under_way, index);
	struct frozen_thread thread = { glimpse.pid, tid, glimpse.foothold };
	if (status && interruption_begin(&thread, status)) {
		glimpse.look(glimpse.context, &thread);
		interruption_end(&thread);
	} else {
		ptrace(PTRACE_DETACH, tid, 0, thread.signal);
	}
	glimpse.done(glimpse.context);
}

bool glimpse_start(struct glimpse glimpse, double patience)
{
	if (ptrace(PTRACE_SEIZE, glimpse.tid, 0, 0))
		return false;
	ptrace(PTRACE_INTERRUPT, glimpse.tid, 0, 0);
	vec_push(&under_way, glimpse);
	// Yielding could keep tare from its core for milliseconds, and the thread would wait for as long.
	int status = 0;
	for (double deadline = clock_now() + patience; !status && clock_now() < deadline;)
		status = frozen_wait(glimpse.tid, -1);
	if (status)
		conclude(under_way.count - 1, glimpse.tid, status);
	return true;
}

bool glimpse_hear(pid_t tid, int status)
{
	for (size_t i = 0; i < under_way.count; i++) {
		const struct glimpse *glimpse = &under_way.items[i];
		// An exec gives a thread the id of its process.
		if (glimpse->tid == tid || (glimpse->pid == tid && kill(glimpse->tid, 0))) {
			conclude(i, tid, WIFSTOPPED(status) ? status >> 8 : 0);
			return WIFSTOPPED(status);
		}
	}
	return false;
}

bool glimpse_finish(pid_t id)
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

void glimpse_abandon_all(void)
{
	glimpse_finish(0);
	vec_free(&under_way);
}
