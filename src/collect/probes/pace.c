#include "collect/probes/pace.h"

#include <math.h>

#include "base/median.h"

#define FEWEST_RATIOS 3
#define GREATEST_PACE 2.5
#define LEAST_PACE 0.55

// Standard deviations: of the calibration, as a share of itself, and of one gap's pace.
#define CALIBRATION_ERROR 0.3
#define PACE_ERROR 0.1
#define MEMORY 0.998 // of the evidence, from one window to the next

double pace_of_gap(double *ratios, size_t count)
{
	if (count < FEWEST_RATIOS)
		return NAN;
	double pace = median_of(ratios, count);
	return pace >= LEAST_PACE && pace <= GREATEST_PACE ? pace : NAN;
}

double pace_predicted(double share)
{
	return 1 / (1 - fmin(share, 1 - 1 / GREATEST_PACE));
}

// A least-squares slope through the origin, drawn towards 1 while there is little evidence.
void cost_correction_observe(struct cost_correction *correction, double share, double pace)
{
	double predicted = log(pace_predicted(share));
	correction->evidence =
		MEMORY * correction->evidence + predicted * log(pace) / (PACE_ERROR * PACE_ERROR);
	correction->weight = MEMORY * correction->weight + predicted * predicted / (PACE_ERROR * PACE_ERROR);
}

// Bounded, since the probes that stay in may be on threads that the others do not slow.
double cost_correction_factor(const struct cost_correction *correction)
{
	double prior = 1 / (CALIBRATION_ERROR * CALIBRATION_ERROR);
	return fmin(fmax((prior + correction->evidence) / (prior + correction->weight), 0.5), 2);
}
