#include "collect/probes/estimate.h"

#include <math.h>

#define MODEL_ERROR 0.04 // from the correction for the probes' own cost, and the windows' edges
#define PHASE_S 1.0      // a gap this long may hide a whole phase of the program

void estimate_begin_gap(struct call_estimate *estimate, double time, double rate, double seen_for)
{
	estimate->rate = rate;
	estimate->gap_start = time;
	estimate->window_time += seen_for;
	estimate->in_gap = true;
}

void estimate_end_gap(struct call_estimate *estimate, struct gap_end end)
{
	if (!estimate->in_gap)
		return;
	double gap = fmax(end.time - estimate->gap_start, 0);
	double earlier = isnan(end.phase_change) ? gap / 2
						 : fmin(fmax(end.phase_change - estimate->gap_start, 0), gap);
	double later_rate = isnan(end.rate) ? estimate->rate : end.rate;
	double calls = end.pace * (earlier * estimate->rate + (gap - earlier) * later_rate);
	double step = isnan(end.rate) ? calls / 2 : gap * (end.rate - estimate->rate);
	double hidden = calls * fmin(gap / PHASE_S, 0.5);
	estimate->missed += calls;
	estimate->doubt += end.doubt * calls;
	estimate->variance += step * step / 2 + hidden * hidden;
	estimate->gap_time += gap;
	estimate->longest_gap = fmax(estimate->longest_gap, gap);
	estimate->in_gap = false;
}

bool estimate_is_usable(const struct call_estimate *estimate, double run_time)
{
	return estimate->longest_gap < fmax(run_time / 3, PHASE_S / 10);
}

double estimate_margin(const struct call_estimate *estimate)
{
	// Windows that saw no call still allow for a few: the rule of three.
	double unseen = estimate->window_time > 0 ? 3 * estimate->gap_time / estimate->window_time : 0;
	double model = MODEL_ERROR * estimate->missed;
	return 1.96 * sqrt(estimate->variance + model * model) + unseen + estimate->doubt;
}
