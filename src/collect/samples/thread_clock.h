// thread_clock.h: how one thread's life divides into running, ready and blocked.
//
// The scheduler's clocks vanish with the thread, so they are read now and then, and samples stand in for the
// moments after the last reading.
#pragma once

#include "collect/session.h"
#include "unwind/sample.h"

struct thread_clock {
	struct thread *thread;
	int fd;
	char name[16];
	struct scheduler_clocks first, last;
	double moved_at;                 // the last reading at which they had
	double sampled_since_s;          // since `last`
	double cover_s, uncovered_s;     // see stops.c
	double deep_samples, deep_until; // likewise
	struct address_range stack;
	bool runs_python;
	double sampled_s, spinning_s, overhead_s;
	int64_t samples;
	bool has_rested; // ever since its owner set this
};

// For a thread that was born at `time`.
void thread_clock_start(struct thread_clock *clock, struct thread *thread, double time);
// False if the thread is gone.
bool thread_clock_read(struct thread_clock *clock, double now);
// Whether it has slept for so long that another reading can wait.
bool thread_clock_is_dormant(const struct thread_clock *clock, double now);
// Leaves out all that came before the last reading.
void thread_clock_reset(struct thread_clock *clock);
void thread_clock_add_sample(struct thread_clock *clock, const struct sample *sample,
			     const struct call_stack *stack);
// Its CPU time since birth.
double thread_clock_cpu(const struct thread_clock *clock);
// Up to `time`. A thread that shares its row is added to it, so write such a one only when it ends.
void thread_clock_write(const struct thread_clock *clock, struct profile *profile, double time);
