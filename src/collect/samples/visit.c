#include "collect/samples/visit.h"

#include <math.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "launch/peek.h"

#define SWITCHING_S 80e-6
#define MOST_FAILURES 2
#define FADING 0.9
#define MOST_GAPS 8 // that one sample stands for: more was work too brief to be caught

// Enough to reach the outermost Python frame, and what called that.
static size_t stack_size(const struct python_stack *python, uint64_t sp)
{
	enum { EVALUATOR_SIZE = 1024, LARGEST = 512 << 10 };
	if (!python)
		return VISIT_STACK_SIZE;
	uint64_t anchor = python->frames.items[python->frames.count - 1].anchor;
	return VISIT_STACK_SIZE +
	       MIN(anchor > sp ? anchor - sp : python->frames.count * EVALUATOR_SIZE, LARGEST);
}

static void take_sample(struct visit *visit, const struct frozen_thread *thread, struct python_reader *python)
{
	const struct user_regs_struct *r = &thread->registers;
	visit->python = python ? python_read_stack(python, thread->tid) : NULL;
	bool is_deep = r->rsp >= visit->deep_stack.start && r->rsp < visit->deep_stack.end;
	size_t room = is_deep ? MIN(visit->deep_stack.end - r->rsp, STOPPED_STACK_SIZE)
			      : stack_size(visit->python, r->rsp);
	visit->stack = erealloc(NULL, 1, room);
	size_t size = peek_memory(thread->tid, r->rsp, visit->stack, room);
	visit->sample = (struct sample){
		.in_kernel = (long)r->orig_rax >= 0,
		.has_registers = true,
		.registers = { { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8, r->r9,
				 r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->rip } },
		.stack = { r->rsp, visit->stack, size },
		.python = visit->python,
	};
}

void visit_look(struct visit *visit, const struct frozen_thread *thread, struct python_reader *python)
{
	visit->after.time = clock_now();
	scheduler_clocks_read(visit->clocks_fd, &visit->after);
	visit->call = (long)thread->registers.orig_rax;
	if (!will_restart_syscall(thread)) // or it was falling asleep
		take_sample(visit, thread, python);
	visit->own_cpu_s = clock_own_cpu();
	visit->looked_until = clock_now();
}

// For how long it neither ran nor waited for a core.
static double stood_still(const struct scheduler_clocks *from, const struct scheduler_clocks *to)
{
	return to->time - from->time - (to->on_cpu_s - from->on_cpu_s) - (to->ready_s - from->ready_s);
}

// A thread takes about as long to get going as it does to stop.
double visit_delay(const struct visit *visit, double *stopping_s)
{
	double stopping = visit->after.time - visit->before.time;
	if (visit->is_prompt && stopping < ON_CORE_PATIENCE_S)
		*stopping_s += (stopping - *stopping_s) / 16;
	// Not by the clock: the thread may take tare's core as it is let go.
	double letting_go = clock_own_cpu() - visit->own_cpu_s;
	return fmax(stood_still(&visit->before, &visit->after), *stopping_s) + visit->looked_until -
	       visit->after.time + letting_go;
}

// These make the scheduler see that a timeslice is over.
static bool invites_switch(long call)
{
	return call == SYS_clock_gettime || call == SYS_getrusage || call == SYS_times ||
	       call == SYS_sched_yield;
}

// Only a thread that was on a core at a moment of tare's choosing is found in proportion to its CPU time. One
// that waits for a core is where it slept, or where the scheduler likes to switch: at the end of a system
// call.
static bool was_on_core(const struct visit *visit)
{
	return visit->after.timeslices == visit->before.timeslices ||
	       (visit->was_displaced && !invites_switch(visit->call) &&
		visit->after.ready_s - visit->before.ready_s < visit->displaced_s + SWITCHING_S);
}

bool visit_is_overdue(const struct visit_history *history)
{
	return history->tries > MOST_FAILURES;
}

// Where tare never gets a core in time, the next best is a thread that an interrupt took off its own.
double visit_weigh(const struct visit *visit, struct visit_history *history)
{
	bool is_fair = visit->sample.has_registers &&
		       (was_on_core(visit) || (!visit->sample.in_kernel && visit_is_overdue(history)));
	if (!is_fair)
		return 0;
	history->tries = 0;
	const struct scheduler_clocks *clocks = &visit->after;
	double used = clocks->on_cpu_s - history->weighed_s;
	// A thread that is younger than a period also stands for those that came and went unseen.
	if (history->weighed_s == 0)
		used = fmax(used, visit->period * clocks->on_cpu_s / (clocks->on_cpu_s + clocks->ready_s));
	history->weighed_s = clocks->on_cpu_s;
	// To give each sample just what was used since the last would favour long bursts of work over short
	// ones.
	used = fmin(used, MOST_GAPS * visit->gap + visit->after.time - visit->before.time);
	history->used_s = FADING * history->used_s + used;
	history->periods_s = FADING * history->periods_s + visit->period;
	double usual = visit->period * history->used_s / history->periods_s;
	double weight = fmax(usual + (1 - FADING) * history->owed_s, (1 - FADING) * usual);
	history->owed_s += used - weight;
	return weight;
}

void visit_close(struct visit *visit)
{
	free(take(visit->stack));
	drop_python_stack(&visit->python);
	drop_fd(&visit->clocks_fd);
	visit->tid = 0;
}
