#include "collect/waits/blocked_time.h"

#include <math.h>

#include "profile/sample_bounds.h"

static struct wait_share *current_share(struct blocked_time *time)
{
	vec_each (share, &time->shares)
		if (share->wait == time->current)
			return share;
	return vec_push(&time->shares, { time->current });
}

// The current observation's weight grows from one figure to the other.
static void weigh(struct blocked_time *time, double from, double to)
{
	struct wait_share *share = current_share(time);
	share->estimated_s += to - from;
	share->variance += to * to - from * from;
	time->weights += to - from;
	time->squares += to * to - from * from;
}

void blocked_time_continue(struct blocked_time *time, double now)
{
	current_share(time)->certain_s += now - time->last.time;
	time->certain_s += now - time->last.time;
	time->last.time = now;
}

// A long wait reaches halfway into the gap at each end. A short one was seen only by a chance in proportion
// to its length, and stands for the whole gap before it.
void blocked_time_observe(struct blocked_time *time, struct scheduler_clocks clocks, struct wait *wait)
{
	double gap = clocks.time - time->last.time, head = time->gap_before / 2,
	       length = time->last.time - time->found_at;
	if (time->current)
		weigh(time, head, head + (length < head ? head - length : gap / 2));
	time->last = clocks;
	time->current = wait;
	time->found_at = clocks.time;
	time->gap_before = gap;
	if (!wait)
		return;
	current_share(time)->observations++;
	weigh(time, 0, gap / 2);
}

// A wait is taken to have gone on to the end, unless that makes it more than twice as long.
void blocked_time_end(struct blocked_time *time, double end, double on_cpu_s)
{
	if (end < time->last.time) { // An attached thread lives on, and may have been seen again.
		if (time->current)
			blocked_time_continue(time, fmax(end, time->found_at));
		time->last.time = end;
	}
	double off_cpu = end - time->last.time - fmax(on_cpu_s - time->last.on_cpu_s, 0);
	if (!time->current || off_cpu <= 0)
		return;
	double rest = fmin(off_cpu, time->last.time - time->found_at + time->gap_before);
	weigh(time, time->gap_before / 2, time->gap_before / 2 + rest);
	time->last.time += rest;
	time->current = NULL;
}

double blocked_time_total(const struct blocked_time *time)
{
	const struct scheduler_clocks *first = &time->first, *last = &time->last;
	return last->time - first->time - (last->on_cpu_s - first->on_cpu_s) -
	       (last->ready_s - first->ready_s);
}

wait_shares_t blocked_time_settle(struct blocked_time *time)
{
	wait_shares_t shares = time->shares;
	time->shares = (wait_shares_t){ 0 };
	double weights = 0;
	vec_each (share, &shares)
		weights += share->estimated_s;
	if (weights <= 0)
		return shares;
	// The clocks also count as blocked what a hypervisor has stolen.
	double most = estimate_high(time->weights, time->squares, time->squares / time->weights);
	double due = fmax(fmin(blocked_time_total(time) - time->certain_s, most) - time->estimated_s, 0);
	time->estimated_s += due;
	vec_each (share, &shares) {
		share->estimated_s *= due / weights;
		share->variance *= pow(due / weights, 2);
	}
	return shares;
}

void drop_blocked_time(struct blocked_time *time)
{
	vec_free(&time->shares);
}
