#include "govern/estimate.h"

#include <math.h>

#include "base/statistics.h"

#define PHASE_S 1.0        // a gap this long may hide a whole phase of the program
#define STEP_ERROR 0.02    // windowed functions are never quite in step with the references
#define DURATION_ERROR 0.3 // nor do calls take as long in one part of a run as in another
#define FEWEST_SAMPLES 4
#define STEADY_SAMPLES FEWEST_SAMPLES // what that expectation is worth
#define MOST_UNWATCHED 1.0
#define HOT_CALLS 1e4
#define FEWEST_SAMPLES_IF_HOT 0.9 // one, whatever its weight
#define FEWEST_CALLS 20
#define FARTHEST_GUESS 10 // times what was seen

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
	double gap = fmax(end.time - estimate->gap_start, 0),
	       later = isnan(end.rate) ? estimate->rate : end.rate;
	double as_in_windows = gap * (estimate->rate + end.later_share * (later - estimate->rate));
	double calls = as_in_windows / end.speed.likely;
	double step = isnan(end.rate) ? calls / 2 : gap * (later - estimate->rate) / end.speed.likely;
	double hidden = calls * fmin(gap / PHASE_S, 0.5);
	estimate->missed = range_sum(estimate->missed, (struct range){ calls, as_in_windows / end.speed.high,
								       as_in_windows / end.speed.low });
	double missed_s = fmin(end.missed_s, gap);
	estimate->missed.low -= missed_s > 0 ? as_in_windows / end.speed.high * missed_s / gap : 0;
	estimate->missed.high += missed_s * end.top_rate;
	estimate->variance += step * step / 2 + hidden * hidden;
	estimate->gap_time += gap;
	estimate->longest_gap = fmax(estimate->longest_gap, gap);
	estimate->in_gap = false;
}

bool estimate_is_usable(const struct call_estimate *estimate, double run_time)
{
	return estimate->longest_gap <= run_time / 2;
}

struct range estimate_missed(const struct call_estimate *estimate)
{
	struct range missed = estimate->missed;
	double chance = Z95 * sqrt(estimate->variance + pow(STEP_ERROR * missed.likely, 2));
	// Windows that saw no call still allow for a few: the rule of three.
	double unseen = estimate->window_time > 0 ? 3 * estimate->gap_time / estimate->window_time : 0;
	return (struct range){ missed.likely,
			       fmax(missed.likely - hypot(chance, missed.likely - missed.low), 0),
			       missed.likely + hypot(chance, missed.high - missed.likely) + unseen };
}

// The ratio of two Poisson counts, with the usual interval on its logarithm. A hot function that was watched
// for most of the run is expected to have been as busy before, until its own samples say otherwise.
struct range estimate_from_samples(struct range saw, double samples_seen, double samples_unseen,
				   double unwatched)
{
	bool is_steady = unwatched <= MOST_UNWATCHED && saw.likely >= HOT_CALLS;
	double seen = samples_seen + (is_steady ? STEADY_SAMPLES : 0);
	double unseen = samples_unseen + (is_steady ? STEADY_SAMPLES * unwatched : 0);
	if (seen < (saw.likely >= HOT_CALLS ? FEWEST_SAMPLES_IF_HOT : FEWEST_SAMPLES) ||
	    saw.likely < FEWEST_CALLS || unseen > FARTHEST_GUESS * seen)
		return (struct range){ NAN, saw.low, NAN };
	double doubt = exp(Z95 * sqrt(1 / (unseen + 1) + 1 / seen + pow(DURATION_ERROR, 2)));
	return (struct range){ saw.likely * (1 + unseen / seen), saw.low * (1 + unseen / seen / doubt),
			       saw.high * (1 + (unseen + 1) / seen * doubt) };
}
