#include "collect/samples/visit.h"

#include <math.h>
#include <sys/uio.h>

#define WAKING_S 50e-6
#define MOST_GAPS 8 // that one sample stands for: more was work too brief to be caught

static void copy_stack(struct visit *visit, const struct frozen_thread *thread)
{
	const struct user_regs_struct *r = &thread->registers;
	visit->stack = erealloc(NULL, 1, VISIT_STACK_SIZE);
	struct iovec to = { visit->stack, VISIT_STACK_SIZE }, from = { (void *)r->rsp, VISIT_STACK_SIZE };
	ssize_t size = process_vm_readv(thread->tid, &to, 1, &from, 1, 0);
	visit->sample = (struct sample){
		.in_kernel = (long)r->orig_rax >= 0,
		.has_registers = true,
		.registers = { { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8, r->r9,
				 r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->rip } },
		.stack = { r->rsp, visit->stack, size > 0 ? size : 0 },
	};
}

void visit_look(struct visit *visit, const struct frozen_thread *thread)
{
	visit->after.time = clock_now();
	scheduler_clocks_read(visit->clocks_fd, &visit->after);
	if (!will_restart_syscall(thread)) // or it was falling asleep
		copy_stack(visit, thread);
	visit->own_cpu_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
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
	double letting_go = clock_seconds(CLOCK_THREAD_CPUTIME_ID) - visit->own_cpu_s;
	return fmax(stood_still(&visit->before, &visit->after), *stopping_s) + visit->looked_until -
	       visit->after.time + letting_go;
}

// One that has woken up and waits for a core is always found where it slept. So it must have had a core until
// tare's turn came, unless it never sleeps.
static bool was_at_work(const struct visit *visit, const struct visit_history *history, double delay)
{
	double waited = visit->after.ready_s - visit->before.ready_s;
	double lost_core_at = visit->after.time - waited;
	return visit->after.turns == visit->before.turns || lost_core_at > visit->woke_at - WAKING_S ||
	       stood_still(&history->stopped, &visit->after) < delay + WAKING_S;
}

double visit_weigh(const struct visit *visit, struct visit_history *history, double delay)
{
	bool is_fair = visit->stack && was_at_work(visit, history, delay);
	history->stopped = visit->after;
	history->stopped.time = visit->looked_until;
	if (!is_fair)
		return 0;
	double used = visit->after.on_cpu_s - history->weighed_s;
	history->weighed_s = visit->after.on_cpu_s;
	return fmin(used, MOST_GAPS * visit->gap + visit->after.time - visit->before.time);
}

void visit_close(struct visit *visit)
{
	free(visit->stack);
	close(visit->clocks_fd);
	visit->tid = 0;
}
