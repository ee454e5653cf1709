#include "validate/results.h"

#include <math.h>

static void store_trials(const struct experiment *experiment, struct profile *profile, int64_t run)
{
	vec_each (trial, &experiment->trials) {
		int64_t id = profile_write(
			profile,
			"INSERT INTO trial (run, technique, block, pass, start_s) VALUES (?, ?, ?, ?, ?)",
			run, experiment->arms.items[trial->arm].name, trial->block, trial->pass + 1,
			trial->start_s);
		for (size_t i = 0; trial->values && i < experiment->gauges.list.count; i++)
			if (isfinite(trial->values[i]))
				profile_write(profile, "INSERT INTO trial_value VALUES (?, ?, ?)", id,
					      experiment->gauges.list.items[i].name, trial->values[i]);
	}
}

static const char *why_unavailable(const struct gauge *gauge)
{
	switch (gauge->kind) {
	case GAUGE_UNAVAILABLE:
		return gauge->reason;
	case GAUGE_PERF:
		return "it was never counted for a whole run: something else had the processor's counters";
	case GAUGE_RECORDED:
		return "the program did not publish it under this technique";
	case GAUGE_PEAK_MEMORY:
		return "the program's exit could not be held, and its peak not be told from tare's own";
	default:
		return "it is read at the program's exit, which could not be held";
	}
}

// The way through a logarithm and back must not turn 20 into 19.999999999999996.
static double tidy(double value)
{
	char digits[32];
	snprintf(digits, sizeof(digits), "%.13g", value);
	return strtod(digits, NULL);
}

static void store_verdict(struct profile *profile, int64_t run, const char *technique,
			  const struct gauge *gauge, const struct judgement *judgement)
{
	double baseline = judgement->baseline != 0 ? judgement->baseline : NAN;
	double low = judgement->low / baseline, high = judgement->high / baseline;
	double more_runs = judgement->blocks_to_settle - (double)judgement->blocks;
	profile_write(profile, "INSERT INTO verdict VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		      run, technique, gauge->name, gauge->unit, judgement->blocks, tidy(judgement->baseline),
		      tidy(judgement->measured), tidy(judgement->measured / baseline), tidy(fmin(low, high)),
		      tidy(fmax(low, high)), tidy(judgement->tolerance),
		      100 * judgement->noise / fabs(baseline), verdict_names[judgement->verdict],
		      more_runs < 1e9 ? more_runs : NAN,
		      judgement->verdict == VERDICT_UNAVAILABLE ? why_unavailable(gauge) : NULL);
}

bool results_store(const struct experiment *experiment, struct profile *profile, int64_t run)
{
	profile_write(profile, "INSERT INTO experiment VALUES (?, ?, ?)", run, experiment->options.seed,
		      100 * experiment->options.margin);
	store_trials(experiment, profile, run);
	bool perturbed = false;
	for (size_t gauge = 0; gauge < experiment->gauges.list.count; gauge++)
		for (size_t arm = BASELINES; arm < experiment->arms.count; arm++) {
			struct judgement judgement = experiment_judge(experiment, arm, gauge);
			store_verdict(profile, run, experiment->arms.items[arm].name,
				      &experiment->gauges.list.items[gauge], &judgement);
			perturbed |= judgement.verdict == VERDICT_PERTURBED;
		}
	return perturbed;
}
