// range.h: a figure that is not known exactly.
#pragma once

struct range {
	double likely;
	double low, high; // its 95% interval
};

static inline struct range exactly(double value)
{
	return (struct range){ value, value, value };
}

static inline struct range range_sum(struct range a, struct range b)
{
	return (struct range){ a.likely + b.likely, a.low + b.low, a.high + b.high };
}

static inline struct range range_difference(struct range a, struct range b)
{
	return (struct range){ a.likely - b.likely, a.low - b.low, a.high - b.high };
}

static inline struct range range_times(struct range range, double factor)
{
	return (struct range){ range.likely * factor, range.low * factor, range.high * factor };
}
