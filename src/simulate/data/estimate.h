// estimate.h: a total of which one part was seen, and the rest follows from a share that was sampled.
#pragma once

#include <math.h>

#include "base/statistics.h"

// With its 95% interval. Sums of them have the sums of the bounds, which is on the safe side.
struct estimate {
	double value, low, high;
};

static inline void estimate_add(struct estimate *sum, struct estimate part)
{
	*sum = (struct estimate){ sum->value + part.value, sum->low + part.low, sum->high + part.high };
}

// What happens within one window is anything but independent, so each is one sample in Wilson's interval.
static inline struct estimate extrapolate(double seen, double unseen, double share, double windows)
{
	const double z2 = Z95 * Z95;
	share = fmin(share, 1);
	unseen = fmax(unseen, 0);
	double middle = (windows * share + z2 / 2) / (windows + z2);
	double margin = sqrt(z2 * (windows * share * (1 - share) + z2 / 4)) / (windows + z2);
	return (struct estimate){ seen + unseen * share,
				  seen + unseen * fmax(fmin(middle - margin, share), 0),
				  seen + unseen * fmin(fmax(middle + margin, share), 1) };
}
