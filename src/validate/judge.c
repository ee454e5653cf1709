#include "validate/judge.h"

#include <math.h>

#include "base/statistics.h"
#include "base/vec.h"

#define OUTSIDE_INTERVAL 0.10
#define FALSE_ALARMS 0.025 // for the whole table: half of what is promised, since the tails are approximate

// In standard errors: how far an estimate may stray, and still be told from the margin.
#define STRAY_WHEN_PLANNING 1.9
#define STRAY_WHEN_SETTLING 0.84 // four times in five

const char *const verdict_names[] = {
	[VERDICT_INCONCLUSIVE] = "inconclusive",
	[VERDICT_VALID] = "valid",
	[VERDICT_PERTURBED] = "perturbed",
	[VERDICT_UNAVAILABLE] = "unavailable",
};

// Values are compared as asinh(value / knee). Above the knee that is a logarithm, so differences are ratios.
// Below it is linear, which suits small counts and allows zero and negative values.
static double find_knee(const struct block *blocks, size_t count, const struct criteria *criteria)
{
	double size = 0;
	for (const struct block *block = blocks; block < blocks + count; block++)
		size += (fabs(block->baselines[0]) + fabs(block->baselines[1])) / (2.0 * (double)count);
	double knee = fmax(criteria->floor / criteria->margin, size / 20);
	return knee > 0 ? knee : 1;
}

// On the scale of find_knee().
struct estimate {
	double level, shift, error, noise;
};

// Each baseline is subtracted by itself: without an effect such a difference is symmetric however skewed the
// noise is, so trimming adds no bias. A difference from their mean would not be.
static struct estimate estimate_shift(const struct block *blocks, size_t count, double knee)
{
	scoped(mem) double *levels = ecalloc(5 * count, sizeof(*levels));
	double *firsts = levels + 2 * count, *seconds = firsts + count, *noises = seconds + count;
	for (size_t i = 0; i < count; i++) {
		double first = levels[i] = asinh(blocks[i].baselines[0] / knee);
		double second = levels[count + i] = asinh(blocks[i].baselines[1] / knee);
		double measured = asinh(blocks[i].measured / knee);
		firsts[i] = measured - first;
		seconds[i] = measured - second;
		noises[i] = first - second;
	}
	struct estimate estimate = { .level = winsorize(levels, 2 * count),
				     .shift = (winsorize(firsts, count) + winsorize(seconds, count)) / 2 };
	for (size_t i = 0; i < count; i++)
		firsts[i] = (firsts[i] + seconds[i]) / 2;
	winsorize(noises, count);
	// A technique's runs vary at least as much as the baseline's, whatever a lucky few suggest.
	double run_error = trimmed_error(noises, count) / M_SQRT2;
	estimate.error = fmax(trimmed_error(firsts, count), run_error * sqrt(1 + 0.5));
	estimate.noise = run_error * sqrt((double)count);
	return estimate;
}

// How many blocks it takes until `distance` is `stray` standard errors beyond the critical value.
static double blocks_for(double spread, double distance, double probability, double stray)
{
	enum { AS_GOOD_AS_NORMAL = 100 };
	double ratio = spread > 0 ? pow(spread / distance, 2) : 0;
	double z = student_critical(probability, AS_GOOD_AS_NORMAL), blocks = ceil(ratio * pow(z + stray, 2));
	if (!(blocks < AS_GOOD_AS_NORMAL))
		return blocks;
	for (size_t count = blocks > FEWEST_BLOCKS ? (size_t)blocks : FEWEST_BLOCKS;; count++) {
		// The first terms of t's series in z are exact enough for a forecast.
		double step = z * z / (4 * (double)trimmed_freedom(count)),
		       t = z * (1 + step + step / z / z + step * step);
		if ((double)count >= ratio * pow(t + stray, 2))
			return (double)count;
	}
}

static void plan_ahead(struct judgement *judgement, const struct estimate *estimate, double knee,
		       double chance)
{
	double count = (double)judgement->blocks, spread = estimate->error * sqrt(count);
	double lower = asinh((judgement->baseline - judgement->tolerance) / knee) - estimate->level;
	double upper = asinh((judgement->baseline + judgement->tolerance) / knee) - estimate->level;
	// A short pilot often underrates the spread.
	double cautious = spread * (1 + 0.6 / sqrt((double)trimmed_freedom(judgement->blocks)));
	judgement->blocks_wanted =
		blocks_for(cautious, fmin(-lower, upper), OUTSIDE_INTERVAL, STRAY_WHEN_PLANNING);
	if (judgement->verdict != VERDICT_INCONCLUSIVE)
		return;
	double to_margin = fmin(fabs(estimate->shift - lower), fabs(estimate->shift - upper));
	double blocks = blocks_for(spread, to_margin, OUTSIDE_INTERVAL, STRAY_WHEN_SETTLING);
	if (estimate->shift < lower || estimate->shift > upper)
		blocks = fmax(blocks, blocks_for(spread, estimate->shift, chance, STRAY_WHEN_SETTLING));
	judgement->blocks_to_settle = fmax(blocks, count + 1);
}

struct judgement judge(const struct block *blocks, size_t count, const struct criteria *criteria)
{
	struct judgement judgement = { VERDICT_INCONCLUSIVE, count, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN };
	if (!count)
		return judgement;
	double knee = find_knee(blocks, count, criteria);
	struct estimate estimate = estimate_shift(blocks, count, knee);
	double level = estimate.level + estimate.shift;
	judgement.baseline = knee * sinh(estimate.level);
	judgement.measured = knee * sinh(level);
	judgement.tolerance = fmax(criteria->margin * fabs(judgement.baseline), criteria->floor);
	if (count < FEWEST_BLOCKS)
		return judgement;

	double reach = estimate.error * student_critical(OUTSIDE_INTERVAL, trimmed_freedom(count));
	judgement.low = knee * sinh(level - reach);
	judgement.high = knee * sinh(level + reach);
	judgement.noise = estimate.noise * knee * cosh(estimate.level);
	double least = judgement.baseline - judgement.tolerance,
	       most = judgement.baseline + judgement.tolerance;
	// Among many noisy counters some interval would lie outside the margin by chance.
	double chance = FALSE_ALARMS / (double)criteria->comparisons;
	bool is_no_accident =
		fabs(estimate.shift) > estimate.error * student_critical(chance, trimmed_freedom(count));
	if (judgement.low >= least && judgement.high <= most)
		judgement.verdict = VERDICT_VALID;
	else if ((judgement.low > most || judgement.high < least) && is_no_accident)
		judgement.verdict = VERDICT_PERTURBED;
	plan_ahead(&judgement, &estimate, knee, chance);
	return judgement;
}
