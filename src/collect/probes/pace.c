#include "collect/probes/pace.h"

#include <math.h>

#include "base/median.h"

#define FEWEST_BYSTANDERS 3
#define FEWEST_CALLS 3 // that a window should hold, for a function to be a bystander
#define SLOWEST 0.4
#define FASTEST 1.8
#define LATEST_CHANGE 0.9 // later than this, a silent window is more likely chance

// Standard deviations: of the calibration, as a share of itself, and of one window's speed.
#define CALIBRATION_ERROR 0.3
#define SPEED_ERROR 0.15
// From one window to the next.
#define EVIDENCE_MEMORY 0.998
#define SURPRISE_MEMORY 0.7

typedef VEC(double) testimony_t;

static double verdict(testimony_t *testimony)
{
	return testimony->count < FEWEST_BYSTANDERS ? NAN : median_of(testimony->items, testimony->count);
}

// A gap's rate is precise and a window's is not. Choosing or dividing by the second would bias the result.
double window_speed(const struct bystander *bystanders, size_t count, double window)
{
	scoped(vec) testimony_t speeds = { 0 };
	for (const struct bystander *bystander = bystanders; bystander < bystanders + count; bystander++)
		if (bystander->gap * window >= FEWEST_CALLS && !isnan(bystander->before))
			vec_push(&speeds, (bystander->before + bystander->after) / 2 / bystander->gap);
	double speed = verdict(&speeds);
	return speed >= SLOWEST && speed <= FASTEST ? speed : NAN;
}

// A steady function that has fallen silent was called for as much of the gap as its count falls short.
double phase_change_in_gap(const struct bystander *bystanders, size_t count, double window)
{
	scoped(vec) testimony_t shares = { 0 };
	for (const struct bystander *bystander = bystanders; bystander < bystanders + count; bystander++) {
		double usual = isnan(bystander->earlier_gap) ? bystander->before : bystander->earlier_gap;
		bool steady = bystander->before > usual / 2 && bystander->before < 2 * usual;
		if (steady && bystander->after == 0 && usual * window >= FEWEST_CALLS)
			vec_push(&shares, bystander->gap / usual);
	}
	double share = verdict(&shares);
	return share <= LATEST_CHANGE ? share : NAN;
}

// Bounded, since the bystanders may be on threads that the windows do not slow.
double pace_cost_correction(const struct pace_model *model)
{
	double prior = 1 / (CALIBRATION_ERROR * CALIBRATION_ERROR);
	return fmin(fmax((prior + model->evidence) / (prior + model->weight), 0.75), 2);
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

double pace_of(const struct pace_model *model, struct window_load load)
{
	return 1 / fmax(predicted_speed(model, load) + model->surprise, SLOWEST);
}
