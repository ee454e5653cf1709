// A made-up program under the budget's policies, which know nothing of its true costs.
#pragma once

#include <math.h>

#include "base/random.h"
#include "govern/budget.h"
#include "govern/control.h"
#include "govern/estimate.h"
#include "govern/phases.h"
#include "govern/progress.h"
#include "govern/slowdown.h"
#include "wire/agent.h"

#define COUNT_S 2e-9 // as calibrated
#define TIMING_S 50e-9
#define STOP_S 100e-6
#define TOGGLE_S 2e-6
#define STEP_S 0.0005
#define BEAT_S 0.05

enum { FUNCTIONS = 60 };

struct program {
	double (*rate)(int function, double work_s); // calls a second, after so much of its work
	double dearness;                             // of a count, as a multiple of the calibrated cost
	double work_s;
	double share, cap;
	double count_s; // as calibrated, if not COUNT_S
};

struct function {
	struct demand demand;
	bool is_in, in_cycle;
	double made, counted, at_edge, at_beat;
	struct reference reference;
	struct phase_sign sign;
	struct call_estimate estimate;
};

struct simulation {
	struct program program;
	struct budget budget;
	struct slowdown slowdown;
	struct phases phases;
	struct function functions[FUNCTIONS];
	struct schedule schedule;
	double now, cpu_s, done_s, speed; // the last is the machine's, which drifts
	double counting_s, top_rate;
	struct range booked;
	double beat_at, edge_at, edge_cpu_s, last_window_s, gap_s, last_load, jitter;
	bool is_open;
	uint64_t random;
};

#define each_function(f, run)                                                                                \
	for (struct function *f = (run)->functions; f < (run)->functions + FUNCTIONS; f++)

static double timing_cost(const struct simulation *run, const struct function *f)
{
	return f->in_cycle || f->demand.stride == STRIDE_COUNTED
		       ? 0
		       : run->program.count_s + ldexp(TIMING_S, -f->demand.stride);
}

static void run_a_step(struct simulation *run)
{
	double rates[FUNCTIONS], slowed = 1;
	for (int i = 0; i < FUNCTIONS; i++) {
		const struct function *f = &run->functions[i];
		rates[i] = run->program.rate(i, run->done_s) * (0.7 + 0.6 * random_unit(&run->random));
		slowed += f->is_in ? rates[i] * (run->program.count_s * run->program.dearness +
						 timing_cost(run, f))
				   : 0;
	}
	run->speed += 0.01 * (1 - run->speed) + 0.02 * (random_unit(&run->random) - 0.5);
	double work = STEP_S / slowed, timing = 0;
	each_function(f, run)
	{
		double calls = rates[f - run->functions] * work * run->speed;
		f->made += calls;
		f->counted += f->is_in ? calls : 0;
		run->counting_s += f->is_in ? calls * run->program.count_s : 0;
		timing += f->is_in ? calls * timing_cost(run, f) : 0;
	}
	budget_charge(&run->budget, COST_PROBES, exactly(timing));
	run->done_s += work;
	run->cpu_s += STEP_S;
	run->now += STEP_S;
}

static void stop_for(struct simulation *run, int toggles)
{
	run->now += STOP_S + toggles * TOGGLE_S;
	budget_charge(&run->budget, COST_PROBES, exactly(STOP_S + toggles * TOGGLE_S));
}

static void review_window(struct simulation *run, double window_s)
{
	struct reference references[FUNCTIONS];
	size_t count = 0;
	double load = 0;
	each_function(f, run)
	{
		f->reference.after = (f->counted - f->at_edge) / window_s;
		load += f->in_cycle ? f->reference.after * run->program.count_s : 0;
		if (!f->in_cycle)
			references[count++] = (struct reference){ run->last_window_s > 0 ? f->reference.before
											 : f->reference.after,
								  f->reference.gap, f->reference.after };
		f->reference.before = f->reference.after;
		run->top_rate = fmax(run->top_rate, f->reference.after);
	}
	struct progress progress = progress_compare(references, count, run->last_window_s, window_s);
	double mixed = run->last_window_s > 0
			       ? run->last_load + progress.later_share * (load - run->last_load)
			       : load;
	if (!isnan(progress.speed))
		slowdown_observe(&run->slowdown, mixed, progress.speed, progress.calls / 2, run->gap_s);
	if (!slowdown_can_explain(&run->slowdown, mixed, progress.speed))
		progress.speed = NAN;
	struct range speed = progress_speed(progress, slowdown_speed(slowdown_factor(&run->slowdown), mixed));
	double missed_s = phases_end_gap(&run->phases, true);
	each_function(f, run)
	{
		if (!f->in_cycle)
			continue;
		estimate_end_gap(&f->estimate,
				 (struct gap_end){ run->edge_cpu_s, f->reference.after, progress.later_share,
						   speed, missed_s, run->top_rate });
		f->demand.rate = (f->demand.rate + f->reference.after) / 2;
		f->in_cycle = f->demand.is_windowed;
		f->is_in = !f->in_cycle;
		if (f->in_cycle)
			estimate_begin_gap(&f->estimate, run->cpu_s, f->reference.after, window_s);
	}
	run->last_window_s = window_s;
	run->last_load = load;
	run->jitter = random_unit(&run->random) - 0.5;
}

static void turn_window(struct simulation *run)
{
	int members = 0, returning = 0;
	each_function(f, run)
	{
		members += f->in_cycle;
		returning += f->in_cycle && !f->demand.is_windowed;
	}
	struct gap_inputs inputs = { run->edge_at, returning, run->phases.novel_s > 0, run->jitter };
	if (!members || run->now < run->edge_at + (run->is_open ? run->schedule.length
								: control_gap(run->schedule, inputs,
									      &run->budget, run->now)))
		return;
	stop_for(run, members);
	double span = run->cpu_s - run->edge_cpu_s;
	if (run->is_open)
		review_window(run, span);
	else
		run->gap_s = span;
	each_function(f, run)
	{
		f->reference.gap = run->is_open ? 0 : (f->counted - f->at_edge) / span;
		f->is_in |= !run->is_open;
		f->at_edge = f->counted;
	}
	run->is_open = !run->is_open;
	run->edge_at = run->now;
	run->edge_cpu_s = run->cpu_s;
}

static void book_counting(struct simulation *run)
{
	struct range cost = range_times(slowdown_factor(&run->slowdown), run->counting_s);
	budget_charge(&run->budget, COST_PROBES, range_difference(cost, run->booked));
	run->booked = cost;
	budget_close_beat(&run->budget, run->now, (struct concurrency){ .busy = 1 });
}

static void watch_phases(struct simulation *run)
{
	struct phase_sign *signs[FUNCTIONS];
	size_t count = 0;
	each_function(f, run)
	{
		f->sign.now = (f->counted - f->at_beat) / (run->now - run->beat_at);
		if (!f->in_cycle)
			signs[count++] = &f->sign;
	}
	phases_observe(&run->phases, signs, count, run->now - run->beat_at);
}

static void beat(struct simulation *run)
{
	book_counting(run);
	watch_phases(run);
	struct demand demands[FUNCTIONS];
	each_function(f, run)
	{
		if (!f->in_cycle)
			f->demand.rate = fmax((f->counted - f->at_beat) / (run->now - run->beat_at),
					      0.7 * f->demand.rate);
		f->at_beat = f->counted;
		demands[f - run->functions] = f->demand;
	}
	struct range factor = slowdown_factor(&run->slowdown);
	struct prices prices = { range_times(budget_price(&run->budget, factor), run->program.count_s),
				 run->program.count_s, TIMING_S, STOP_S, TOGGLE_S };
	struct allowance allowance = { budget_allowance(&run->budget, run->now),
				       budget_burst(&run->budget, run->now) };
	run->schedule = control_decide(demands, FUNCTIONS, &prices,
				       control_hedge(allowance, run->booked, &run->budget, run->now));
	int leavers = 0;
	each_function(f, run)
	{
		f->demand = demands[f - run->functions];
		if (f->demand.is_windowed && !f->in_cycle) {
			estimate_begin_gap(&f->estimate, run->cpu_s, f->demand.rate, 0);
			f->in_cycle = true;
			f->is_in = false;
			leavers++;
		}
	}
	if (leavers)
		stop_for(run, leavers);
	run->beat_at = run->now;
}

// The agent's credit: a thread that has used a beat's worth raises the alarm.
static bool is_alarmed(struct simulation *run)
{
	double spent = 0;
	each_function(f, run) spent +=
		f->in_cycle ? 0
			    : (f->counted - f->at_beat) * (2 * run->program.count_s + timing_cost(run, f));
	return spent > budget_allowance(&run->budget, run->now) * BEAT_S + 0.001;
}

static void simulate(struct simulation *run, struct program program, uint64_t seed)
{
	program.count_s = program.count_s ?: COUNT_S;
	*run = (struct simulation){ program, .slowdown = slowdown_for(program.count_s),
				    .schedule.period = INFINITY, .speed = 1, .random = seed };
	budget_init(&run->budget, program.share, program.cap);
	each_function(f, run) *f =
		(struct function){ .demand = { .mean_s = NAN, .can_time = true }, .is_in = true };
	while (run->done_s < program.work_s) {
		run_a_step(run);
		turn_window(run);
		if (!run->is_open &&
		    (run->now > run->beat_at + fmin(BEAT_S, 0.005 + run->now / 3) || is_alarmed(run)))
			beat(run);
	}
	struct range speed = slowdown_speed(slowdown_factor(&run->slowdown), run->last_load);
	double missed_s = phases_end_gap(&run->phases, false);
	each_function(f, run)
		estimate_end_gap(&f->estimate, (struct gap_end){ run->is_open ? run->edge_cpu_s : run->cpu_s,
								 NAN, 0, speed, missed_s, run->top_rate });
	book_counting(run);
}
