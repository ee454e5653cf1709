#include "profile/sample_bounds.h"

#include <math.h>
#include <stddef.h>

#include "base/statistics.h"

static void give_low(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	double samples = sqlite3_value_double(arguments[0]), seconds = sqlite3_value_double(arguments[1]);
	sqlite3_result_double(context, samples > 0 ? poisson_low(samples) * seconds / samples : 0);
}

static void give_high(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	double samples = sqlite3_value_double(arguments[0]), seconds = sqlite3_value_double(arguments[1]);
	double each = samples > 0 ? seconds / samples : sqlite3_value_double(arguments[2]);
	double unseen = samples > 0 ? 0 : seconds; // as in [not sampled]
	sqlite3_result_double(context, unseen + poisson_high(samples) * each);
}

// Of the gamma distribution with that mean and variance (Wilson and Hilferty).
static double gamma_quantile(double mean, double variance, double z)
{
	double spread = mean > 0 ? variance / (9 * mean * mean) : 0;
	return mean * pow(fmax(1 - spread + z * sqrt(spread), 0), 3);
}

// Fay and Feuer's interval for a weighted sum of Poisson counts.
double estimate_low(double value, double variance)
{
	return fmin(gamma_quantile(value, variance, -Z95), value);
}

double estimate_high(double value, double variance, double step)
{
	return fmax(gamma_quantile(value + step, variance + step * step, Z95), value);
}

static void give_bound(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	double value = sqlite3_value_double(arguments[0]), variance = sqlite3_value_double(arguments[1]);
	double bound = count == 2 ? estimate_low(value, variance)
				  : estimate_high(value, variance, sqlite3_value_double(arguments[2]));
	if (sqlite3_value_type(arguments[0]) != SQLITE_NULL && fabs(bound) < 0x1p62)
		sqlite3_result_int64(context, llround(bound));
}

void sample_bounds_register(sqlite3 *database)
{
	const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
	sqlite3_create_function(database, "samples_low", 2, flags, NULL, give_low, NULL, NULL);
	sqlite3_create_function(database, "samples_high", 3, flags, NULL, give_high, NULL, NULL);
	sqlite3_create_function(database, "estimate_low", 2, flags, NULL, give_bound, NULL, NULL);
	sqlite3_create_function(database, "estimate_high", 3, flags, NULL, give_bound, NULL, NULL);
}
