#include "collect/probes/thread_sampler.h"

#include <asm/perf_regs.h>

#include "collect/perf/access.h"

#define PERIOD_S 0.001
#define SAMPLE_S ((struct range){ 10e-6, 3e-6, 30e-6 }) // a guess: too few are taken to measure

enum { STACK_SIZE = 12288, RING_SIZE = 1 << 18 };

struct record {
	struct perf_event_header header;
	uint64_t time_ns, abi, rbp, rsp, rip, room;
	uint8_t stack[STACK_SIZE];
	uint64_t stack_size;
};

bool thread_sampler_start(struct thread_sampler *sampler, pid_t tid)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = (uint64_t)(1e9 * PERIOD_S),
		.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.exclude_kernel = !perf_sees_kernel(),
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.sample_regs_user = 1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP,
		.sample_stack_user = STACK_SIZE,
	};
	*sampler = (struct thread_sampler){ 0 };
	scoped(fd) int fd = perf_open(&attr, tid, -1);
	return fd >= 0 && perf_ring_map(&sampler->ring, fd, RING_SIZE) && take_fd(&fd) >= 0;
}

static void take_sample(struct thread_sampler *sampler, struct session *session, const struct thread *thread,
			int64_t function, const struct record *record, struct thread_history *history)
{
	struct sample sample = { thread->process->pid, thread->tid,
				 1e-9 * (double)perf_time_ns(record->time_ns) - session->origin,
				 .has_registers = true,
				 .stack = { record->rsp, record->stack, record->stack_size } };
	sample.registers.value[DWARF_RBP] = record->rbp;
	sample.registers.value[DWARF_RSP] = record->rsp;
	sample.registers.value[DWARF_RIP] = record->rip;
	struct stack_frame room[MOST_FRAMES];
	struct call_stack stack = session_walk(session, &sample, room);
	if (stack.is_overhead)
		return;
	for (size_t i = 0; i < stack.depth; i++)
		sampler->hits += stack.frames[i].function == function;
	thread_history_add_sample(history, sample.time, PERIOD_S,
				  stack_table_row(&session->unwinder.stacks, &stack, NULL));
}

void thread_sampler_read(struct thread_sampler *sampler, struct session *session, const struct thread *thread,
			 int64_t function, struct thread_history *history)
{
	perf_ring_refresh(&sampler->ring);
	for (const struct perf_event_header *header; (header = perf_ring_peek(&sampler->ring));
	     perf_ring_pop(&sampler->ring, header)) {
		if (header->type != PERF_RECORD_SAMPLE || header->size != sizeof(struct record))
			continue;
		sampler->samples++;
		budget_charge_threads(&session->budget, COST_SAMPLES, SAMPLE_S, 1);
		take_sample(sampler, session, thread, function, (const struct record *)header, history);
	}
}

void thread_sampler_stop(struct thread_sampler *sampler)
{
	perf_ring_close(&sampler->ring);
}
