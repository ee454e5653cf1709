#include "profile/sample_bounds.h"

#include <math.h>
#include <stddef.h>

#define HALF_Z95 0.98 // the root of a Poisson count has a standard deviation of a half

static void give_low(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	double samples = sqlite3_value_double(arguments[0]), seconds = sqlite3_value_double(arguments[1]);
	sqlite3_result_double(
		context, samples > 0 ? pow(fmax(sqrt(samples) - HALF_Z95, 0), 2) * seconds / samples : 0);
}

static void give_high(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	double samples = sqlite3_value_double(arguments[0]), seconds = sqlite3_value_double(arguments[1]);
	double each = samples > 0 ? seconds / samples : sqlite3_value_double(arguments[2]);
	double unseen = samples > 0 ? 0 : seconds; // as in [not sampled]
	sqlite3_result_double(context, unseen + pow(sqrt(samples + 1) + HALF_Z95, 2) * each);
}

void sample_bounds_register(sqlite3 *database)
{
	const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
	sqlite3_create_function(database, "samples_low", 2, flags, NULL, give_low, NULL, NULL);
	sqlite3_create_function(database, "samples_high", 3, flags, NULL, give_high, NULL, NULL);
}
