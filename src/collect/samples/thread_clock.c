#include "collect/samples/thread_clock.h"

#include <errno.h>
#include <math.h>

#define EXACT_IF_UNREAD_BELOW 0.01 // of its life
#define LONGEST_UNREAD_S 4

enum { MOST_KEPT_OPEN = 512 }; // by descriptor number

void thread_clock_start(struct thread_clock *clock, struct thread *thread, double time)
{
	*clock = (struct thread_clock){ .thread = thread, .fd = -1, .first.time = time, .last.time = time };
}

bool thread_clock_read(struct thread_clock *clock, double now)
{
	const struct thread *thread = clock->thread;
	scoped(fd) int fd = clock->fd >= 0 ? take_fd(&clock->fd)
					   : scheduler_clocks_open(thread->process->pid, thread->tid);
	struct scheduler_clocks schedule = { .time = now };
	if (!scheduler_clocks_read(fd, &schedule))
		return !kill(thread->tid, 0) || errno != ESRCH;
	if (fd < MOST_KEPT_OPEN)
		clock->fd = take_fd(&fd);
	// A kernel that keeps no such clocks shows zeros.
	if (schedule.timeslices && schedule.on_cpu_s >= clock->last.on_cpu_s && now >= clock->last.time) {
		if (schedule.on_cpu_s > clock->last.on_cpu_s)
			clock->moved_at = now;
		clock->thread->clocks = clock->last = schedule;
		clock->sampled_since_s = 0;
	}
	return true;
}

bool thread_clock_is_dormant(const struct thread_clock *clock, double now)
{
	double still_s = clock->last.time - clock->moved_at;
	return clock->last.timeslices && clock->sampled_since_s == 0 &&
	       now - clock->last.time < fmin(2 * still_s, LONGEST_UNREAD_S);
}

void thread_clock_reset(struct thread_clock *clock)
{
	clock->thread->first_clocks = clock->first = clock->last;
}

void thread_clock_add_sample(struct thread_clock *clock, const struct sample *sample,
			     const struct call_stack *stack)
{
	clock->samples++;
	clock->sampled_s += sample->weight;
	clock->sampled_since_s += sample->time > clock->last.time ? sample->weight : 0;
	if (stack->is_overhead)
		clock->overhead_s += sample->weight;
	else if (stack->spinning)
		clock->spinning_s += sample->weight;
}

double thread_clock_cpu(const struct thread_clock *clock)
{
	return clock->last.on_cpu_s + clock->sampled_since_s;
}

void thread_clock_write(const struct thread_clock *clock, struct profile *profile, double time)
{
	const struct scheduler_clocks *first = &clock->first, *last = &clock->last;
	double life = fmax(time, last->time) - first->time, seen = last->time - first->time;
	double seen_on_cpu = last->on_cpu_s - first->on_cpu_s, seen_ready = last->ready_s - first->ready_s;
	double on_cpu = fmin(seen_on_cpu + clock->sampled_since_s, life), off_cpu = life - on_cpu;
	// Time off the core after the last reading is taken to divide as it did before.
	double unseen_off_cpu = fmax(life - seen - clock->sampled_since_s, 0);
	double ready_share = seen_ready / fmax(seen - seen_on_cpu, seen_ready + 1e-9);
	double ready = fmin(seen_ready + ready_share * unseen_off_cpu, off_cpu);
	if (seen <= 0) {
		on_cpu = clock->samples ? on_cpu : NAN;
		ready = NAN;
	}
	// The samples' clock runs on while a hypervisor holds the core back, and the scheduler's does not.
	double true_share = clock->sampled_s > on_cpu ? on_cpu / clock->sampled_s : 1;
	if (!clock->thread->pooled)
		profile_write(profile, "DELETE FROM thread_time WHERE thread = ?", clock->thread->id);
	profile_write(
		profile,
		"INSERT INTO thread_time VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE SET "
		"on_cpu_s = coalesce(on_cpu_s + ?2, on_cpu_s, ?2), ready_s = ready_s + ?3, "
		"blocked_s = blocked_s + ?4, exact = exact AND ?5, spinning_s = spinning_s + ?6, "
		"overhead_s = overhead_s + ?7, samples = samples + ?8",
		clock->thread->id, on_cpu, ready, off_cpu - ready,
		seen > 0 && life - seen <= EXACT_IF_UNREAD_BELOW * life, true_share * clock->spinning_s,
		true_share * clock->overhead_s, clock->samples);
}
