#include "govern/progress.h"

#include <math.h>

#include "base/median.h"

#define ENOUGH_CALLS 20.0 // of one reference in two windows: more say little more, as its rate drifts too
#define FEWEST_CALLS 4.0  // to tell one that is out of step from one that is rare
#define OUT_OF_STEP 2.5
#define RATE_ERROR 0.1  // of a reference's rate, beyond that of counting
#define SHARE_ERROR 0.3 // of taking each window for half of the gap

// Least squares for gap = earlier * before + later * after, drawn towards halves.
static double find_later_share(const struct reference *references, size_t count, double window_s)
{
	double prior = 1 / (SHARE_ERROR * SHARE_ERROR);
	double bb = prior, ba = 0, aa = prior, bg = prior / 2, ag = prior / 2;
	for (const struct reference *r = references; r < references + count; r++) {
		double scale = fmax(fmax(r->before, r->after), r->gap);
		if (scale * window_s < FEWEST_CALLS)
			continue;
		double weight = 1 / (scale * scale * RATE_ERROR * RATE_ERROR + scale / window_s);
		bb += weight * r->before * r->before;
		ba += weight * r->before * r->after;
		aa += weight * r->after * r->after;
		bg += weight * r->before * r->gap;
		ag += weight * r->after * r->gap;
	}
	double earlier = fmax(aa * bg - ba * ag, 0), later = fmax(bb * ag - ba * bg, 0);
	return earlier + later > 0 ? later / (earlier + later) : 0.5;
}

static double speed_of(const struct reference *reference, double later_share)
{
	return ((1 - later_share) * reference->before + later_share * reference->after) / reference->gap;
}

// A gap's rates are precise and a window's are not, so weighing or dividing by the second would be biased.
struct progress progress_compare(const struct reference *references, size_t count, double before_s,
				 double after_s)
{
	double both_s = before_s + after_s;
	struct progress progress = { after_s > 0 ? find_later_share(references, count, both_s / 2) : 0, NAN,
				     0 };
	scoped(vec) VEC(double) speeds = { 0 };
	for (const struct reference *r = references; r < references + count; r++)
		if (r->gap * both_s >= FEWEST_CALLS)
			vec_push(&speeds, speed_of(r, progress.later_share));
	double middle = speeds.count ? median_of(speeds.items, speeds.count) : NAN, sum = 0;
	for (const struct reference *r = references; r < references + count; r++) {
		double expected = r->gap * both_s, speed = speed_of(r, progress.later_share);
		if (!(expected > 0) || (expected >= FEWEST_CALLS &&
					(speed > middle * OUT_OF_STEP || speed < middle / OUT_OF_STEP)))
			continue;
		double weight = expected * ENOUGH_CALLS / (expected + ENOUGH_CALLS);
		sum += weight * speed;
		progress.calls += weight;
	}
	progress.speed = progress.calls > 0 ? sum / progress.calls : NAN;
	return progress;
}

struct range progress_speed(struct progress progress, struct range usual)
{
	if (isnan(progress.speed))
		return usual;
	// Each is weighted by the other's variance. Until the cost of a count is known, the usual says
	// little.
	double doubt = 1 / (2 * ENOUGH_CALLS) + pow(log(usual.high / usual.low) / 2, 2);
	double trust = doubt / (doubt + 1 / progress.calls);
	double own = fmin(fmax(progress.speed, usual.low / OUT_OF_STEP), usual.high * OUT_OF_STEP);
	return range_sum(range_times(usual, 1 - trust), exactly(trust * own));
}
