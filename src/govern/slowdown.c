#include "govern/slowdown.h"

#include <math.h>

// What is believed without evidence: 1.3, and with 95% between 0.4 and 4.5. The tails are heavy, so that a
// few windows overturn it.
#define PRIOR_FACTOR 1.3
#define PRIOR_LOG_SCALE 0.4
#define PRIOR_TAIL 3 // log scales from the middle to either end of the 95%
// The upper end reaches this however cheap the calibration. Zen 5 hides all but 0.3 ns of a count in a tight
// loop, yet takes so long where the count's jumps keep cache misses from overlapping.
#define DEAREST_COUNT_S 5e-9
#define PRIOR_SPEED_ERROR 0.15 // of one window; the windows' own scatter replaces it
#define PRIOR_WINDOWS 3

#define MEMORY 0.997      // from one window to the next
#define PHASE_S 2.0       // over a gap this long, the program itself may have changed beyond comparison
#define DEAREST_FACTOR 15 // on a count's calibrated cost, that a window can be believed to show
#define SLOWEST 0.05
#define GREATEST_SURPRISE 4 // times slower than is likely: a count is fewer instructions than most calls
#define PART_ERROR 0.2      // of taking what some probes cost for what all do
// Times the cost beyond a tight loop's. That is lost overlap, of which the first probe may take the most.
#define PART_SHORTFALL 1.5
#define LEAST_FACTOR 0.25

enum { STEPS_AN_OCTAVE = 16, STEPS = 11 * STEPS_AN_OCTAVE };

struct slowdown slowdown_for(double count_s)
{
	return (struct slowdown){ .dearest = DEAREST_COUNT_S / count_s };
}

// If not, no count is so dear: the program did other work in the window than in the gap.
static bool fits(const struct slowdown *slowdown, double load, double speed)
{
	return fabs(1 - speed) <= PRIOR_SPEED_ERROR + fmax(DEAREST_FACTOR, slowdown->dearest) * load;
}

static bool is_erratic(const struct slowdown *slowdown)
{
	return slowdown->misfits > slowdown->windows / 3;
}

bool slowdown_can_explain(const struct slowdown *slowdown, double load, double speed)
{
	return fits(slowdown, load, speed) && !is_erratic(slowdown);
}

static void observe(struct slowdown *slowdown, double load, double speed, double calls, double gap_s,
		    bool is_part)
{
	if (!fits(slowdown, load, speed)) {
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
				       .part_load = MEMORY * slowdown->part_load + is_part * weight * load,
				       .misfits = MEMORY * slowdown->misfits,
				       .floor = slowdown->floor,
				       .dearest = slowdown->dearest };
}

void slowdown_observe(struct slowdown *slowdown, double load, double speed, double calls, double gap_s)
{
	observe(slowdown, load, speed, calls, gap_s, false);
}

void slowdown_observe_part(struct slowdown *slowdown, double load, double speed, double calls, double gap_s)
{
	observe(slowdown, load, speed, calls, gap_s, true);
}

static double factor_at(double step)
{
	return LEAST_FACTOR * exp2(step / STEPS_AN_OCTAVE);
}

// The logarithm of its density. Each side of the middle has half of the mass.
static double prior(const struct slowdown *slowdown, double factor)
{
	double scale = factor > PRIOR_FACTOR
			       ? fmax(PRIOR_LOG_SCALE, log(slowdown->dearest / PRIOR_FACTOR) / PRIOR_TAIL)
			       : PRIOR_LOG_SCALE;
	return -fabs(log(factor / PRIOR_FACTOR)) / scale - log(scale);
}

static double quantile(const double *mass, double total, double share)
{
	int step = 0;
	double left = share * total;
	for (; step < STEPS - 1 && left > mass[step]; step++)
		left -= mass[step];
	return factor_at(step - 0.5 + (mass[step] > 0 ? left / mass[step] : 0));
}

// With a further, independent error.
static double loosened(double precision, double error)
{
	return precision / (1 + precision * error * error);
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
	double parts = s->load > 0 ? s->part_load / s->load : 0;
	double precision_below = loosened(precision, parts * PART_ERROR * fmax(measured, LEAST_FACTOR));
	double precision_above = loosened(precision_below, parts * PART_SHORTFALL * fmax(measured - 1, 0));
	double mass[STEPS], best = -INFINITY, total = 0;
	for (int step = 0; step < STEPS; step++) {
		double factor = factor_at(step), off = factor - measured;
		mass[step] = factor < s->floor && step < STEPS - 1
				     ? -INFINITY
				     : prior(s, factor) -
					       (off > 0 ? precision_above : precision_below) * off * off / 2;
		best = fmax(best, mass[step]);
	}
	for (int step = 0; step < STEPS; step++)
		total += mass[step] = exp(mass[step] - best);
	return (struct range){ quantile(mass, total, 0.5), quantile(mass, total, 0.025),
			       quantile(mass, total, 0.975) };
}

struct range slowdown_cost(struct range factor, double counting_s, double within_s)
{
	struct range cost = range_times(factor, counting_s);
	cost.high =
		fmin(cost.high, fmax(within_s - (within_s - cost.likely) / GREATEST_SURPRISE, cost.likely));
	return cost;
}

struct range slowdown_speed(struct range factor, double load)
{
	struct range lost = slowdown_cost(factor, load, 1);
	return (struct range){ fmax(1 - lost.likely, SLOWEST), fmax(1 - lost.high, SLOWEST),
			       fmax(1 - lost.low, SLOWEST) };
}
