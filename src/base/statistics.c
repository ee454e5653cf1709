#include "base/statistics.h"

#include <math.h>
#include <string.h>

#include "base/median.h"

// Beyond this the distribution no longer changes in the third digit.
enum { MOST_FREEDOM = 1000 };

// The root of a Poisson count has a standard deviation of a half.
double poisson_low(double count)
{
	return pow(fmax(sqrt(count) - Z95 / 2, 0), 2);
}

double poisson_high(double count)
{
	return pow(sqrt(count + 1) + Z95 / 2, 2);
}

// A fifth at each end, so that outliers among the runs do not decide.
static size_t trimmed(size_t count)
{
	return (count - 1) / 5;
}

size_t trimmed_freedom(size_t count)
{
	return count - 2 * trimmed(count) - 1;
}

double winsorize(double *values, size_t count)
{
	scoped(mem) double *sorted = memcpy(ecalloc(count, sizeof(*values)), values, count * sizeof(*values));
	qsort(sorted, count, sizeof(*sorted), doubles_ascending);
	size_t first = trimmed(count), last = count - 1 - first;
	double excess = 0;
	for (size_t i = first; i <= last; i++)
		excess += sorted[i] - sorted[first];
	for (size_t i = 0; i < count; i++)
		values[i] = fmin(fmax(values[i], sorted[first]), sorted[last]);
	return sorted[first] + excess / (double)(last - first + 1);
}

double trimmed_error(const double *values, size_t count)
{
	double mean = 0, squares = 0, kept = (double)trimmed_freedom(count) + 1;
	for (size_t i = 0; i < count; i++)
		mean += values[i] / (double)count;
	for (size_t i = 0; i < count; i++)
		squares += (values[i] - mean) * (values[i] - mean);
	return count > 1 ? sqrt(squares / (kept * (kept - 1))) : NAN;
}

// P(|T| < t) for t = sqrt(freedom) * tan(angle). For whole degrees of freedom it is a finite series.
static double within(double angle, size_t freedom)
{
	double cosine = cos(angle), term = freedom % 2 ? cosine : 1, sum = 0;
	for (size_t power = freedom % 2; power + 2 <= freedom; power += 2) {
		sum += term;
		term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
	}
	return freedom % 2 ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum;
}

double student_critical(double probability, size_t freedom)
{
	freedom = freedom < MOST_FREEDOM ? freedom : MOST_FREEDOM;
	double low = 0, high = M_PI_2;
	for (int step = 0; step < 32; step++) {
		double middle = (low + high) / 2;
		*(1 - within(middle, freedom) > probability ? &low : &high) = middle;
	}
	return sqrt((double)freedom) * tan(low);
}
