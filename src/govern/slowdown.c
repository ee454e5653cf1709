#include "govern/slowdown.h"

#include <math.h>

// What is believed without evidence: 1.3, and with 95% between 0.4 and 4.5. The tails are heavy, so that a
// few windows overturn it.
#define PRIOR_FACTOR 1.3
#define PRIOR_LOG_SCALE 0.4
#define PRIOR_SPEED_ERROR 0.15 // of one window; the windows' own scatter replaces it
#define PRIOR_WINDOWS 3

#define MEMORY 0.997      // from one window to the next
#define PHASE_S 2.0       // over a gap this long, the program itself may have changed beyond comparison
#define DEAREST_FACTOR 15 // on a count's calibrated cost, that a window can be believed to show
#define SLOWEST 0.05
#define LEAST_FACTOR 0.25

enum { STEPS_AN_OCTAVE = 16, STEPS = 11 * STEPS_AN_OCTAVE };

// If not, no count is so dear: the program did other work in the window than in the gap.
static bool fits(double load, double speed)
{
	return fabs(1 - speed) <= PRIOR_SPEED_ERROR + DEAREST_FACTOR * load;
}

static bool is_erratic(const struct slowdown *slowdown)
{
	return slowdown->misfits > slowdown->windows / 3;
}

bool slowdown_can_explain(const struct slowdown *slowdown, double load, double speed)
{
	return fits(load, speed) && !is_erratic(slowdown);
}

void slowdown_observe(struct slowdown *slowdown, double load, double speed, double calls, double gap_s)
{
	if (!fits(load, speed)) {
		slowdown->misfits++;
		return;
	}
	double weight = 1 / (PRIOR_SPEED_ERROR * PRIOR_SPEED_ERROR + 1 / calls + pow(gap_s / PHASE_S, 2)),
	       loss = 1 - speed;
	*slowdown = (struct slowdown){ .weight = MEMORY * slowdown->weight + weight,
				       .load = MEMORY * slowdown->load + weight * load,
				       .loss = MEMORY * slowdown->loss + weight * loss,
				       .load_load = MEMORY * slowdown->load_load + weight * load * load,
				       .load_loss = MEMORY * slowdown->load_loss + weight * load * loss,
				       .loss_loss = MEMORY * slowdown->loss_loss + weight * loss * loss,
				       .windows = MEMORY * slowdown->windows + 1,
				       .misfits = MEMORY * slowdown->misfits,
				       .floor = slowdown->floor };
}

static double factor_at(double step)
{
	return LEAST_FACTOR * exp2(step / STEPS_AN_OCTAVE);
}

static double quantile(const double *mass, double total, double share)
{
	int step = 0;
	double left = share * total;
	for (; step < STEPS - 1 && left > mass[step]; step++)
		left -= mass[step];
	return factor_at(step - 0.5 + (mass[step] > 0 ? left / mass[step] : 0));
}

// A ratio of sums: a window that falls on a busy moment has both more load and more speed, which would bias a
// least-squares slope.
struct range slowdown_factor(const struct slowdown *s)
{
	double measured = s->load > 0 ? s->loss / s->load : 0;
	double scatter = s->loss_loss - 2 * measured * s->load_loss + measured * measured * s->load_load;
	double dispersion = (fmax(scatter, 0) + PRIOR_WINDOWS) / (fmax(s->windows - 1, 0) + PRIOR_WINDOWS);
	double precision = s->load > 0 ? s->load * s->load / (dispersion * s->weight) : 0;
	// A few windows may be a chance, and where many make no sense, the rest may do so by chance.
	precision *= is_erratic(s) ? 0 : pow(fmin(s->windows / PRIOR_WINDOWS, 1), 3);
	double mass[STEPS], best = -INFINITY, total = 0;
	for (int step = 0; step < STEPS; step++) {
		double factor = factor_at(step), off = factor - measured;
		mass[step] = factor < s->floor && step < STEPS - 1
				     ? -INFINITY
				     : -fabs(log(factor / PRIOR_FACTOR)) / PRIOR_LOG_SCALE -
					       precision * off * off / 2;
		best = fmax(best, mass[step]);
	}
	for (int step = 0; step < STEPS; step++)
		total += mass[step] = exp(mass[step] - best);
	return (struct range){ quantile(mass, total, 0.5), quantile(mass, total, 0.025),
			       quantile(mass, total, 0.975) };
}

struct range slowdown_speed(struct range factor, double load)
{
	return (struct range){ fmax(1 - factor.likely * load, SLOWEST), fmax(1 - factor.high * load, SLOWEST),
			       fmax(1 - factor.low * load, SLOWEST) };
}
