#include "validate/student.h"

#include <math.h>

// Beyond this the distribution no longer changes in the third digit.
enum { MOST_FREEDOM = 1000 };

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
