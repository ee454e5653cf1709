#include "collect/probes/pace.h"

#include <math.h>

#include "base/median.h"

#define FEWEST_BYSTANDERS 3
#define FEWEST_CALLS 3 // that a window should hold, for a function to be a bystander
#define FEWEST_GUIDE_CALLS 100
#define SLOWEST 0.4
#define FASTEST 1.8

// Standard deviations: of the calibration, as a share of itself, and of one window's speed.
#define CALIBRATION_ERROR 0.3
#define SPEED_ERROR 0.15
// From one window to the next.
#define EVIDENCE_MEMORY 0.998
#define SURPRISE_MEMORY 0.7
#define GUIDE_MEMORY 0.9

// A gap's rate is precise and a window's is not. Choosing or dividing by the second would bias the result.
double window_speed(const struct bystander *bystanders, size_t count, double window)
{
	scoped(vec) VEC(double) speeds = { 0 };
	for (const struct bystander *bystander = bystanders; bystander < bystanders + count; bystander++)
		if (bystander->gap * window >= FEWEST_CALLS && !isnan(bystander->before))
			vec_push(&speeds, (bystander->before + bystander->after) / 2 / bystander->gap);
	double speed = speeds.count < FEWEST_BYSTANDERS ? NAN : median_of(speeds.items, speeds.count);
	return speed >= SLOWEST && speed <= FASTEST ? speed : NAN;
}

// Bounded, since the bystanders may be on threads that the windows do not slow.
double pace_cost_correction(const struct pace_model *model)
{
	double prior = 1 / (CALIBRATION_ERROR * CALIBRATION_ERROR);
	return fmin(fmax((prior + model->evidence) / (prior + model->weight), 0.9), 2);
}

static double predicted_speed(const struct pace_model *model, struct window_load load)
{
	return 1 - load.counting * pace_cost_correction(model) - load.settling;
}

// The correction is a least-squares slope through the origin, drawn towards 1 while there is little evidence.
void pace_observe(struct pace_model *model, struct window_load load, double speed)
{
	double leverage = load.counting / (SPEED_ERROR * SPEED_ERROR);
	model->evidence = EVIDENCE_MEMORY * model->evidence + leverage * (1 - speed - load.settling);
	model->weight = EVIDENCE_MEMORY * model->weight + leverage * load.counting;
	model->surprise += (1 - SURPRISE_MEMORY) * (speed - predicted_speed(model, load) - model->surprise);
}

// A guide is judged by whether it makes the change in the windows' load, from one to the next, less of a
// surprise.
double pace_by_guide(struct pace_model *model, struct window_load load, const struct bystander *bystanders,
		     size_t count, double window)
{
	const struct bystander *guide = NULL;
	for (const struct bystander *bystander = bystanders; bystander < bystanders + count; bystander++)
		if (bystander->gap * window >= FEWEST_GUIDE_CALLS && (!guide || bystander->gap > guide->gap))
			guide = bystander;
	double change = log(load.counting / model->last_counting);
	model->last_counting = load.counting;
	if (!guide)
		return NAN;
	double unforeseen = change - log(guide->after / guide->before),
	       worse = unforeseen * unforeseen - change * change;
	model->misguided =
		GUIDE_MEMORY * model->misguided + (isfinite(worse) ? fmin(fmax(worse, -0.1), 0.1) : 0);
	double speed =
		(isnan(guide->before) ? guide->after : (guide->before + guide->after) / 2) / guide->gap;
	return model->misguided < 0.15 && speed >= SLOWEST && speed <= FASTEST ? 1 / speed : NAN;
}

double pace_of(const struct pace_model *model, struct window_load load)
{
	return 1 / fmax(predicted_speed(model, load) + model->surprise, SLOWEST);
}
