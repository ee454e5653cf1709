#include "collect/probes/timings.h"

#include <math.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/statistics.h"

#define LEAST_COVERAGE 0.02     // of the calls, which the timed ones must stand for
#define GREATEST_SHARE 0.35     // of the sum, for one call that stands for others
#define SHORTEST_THINNED_MEAN 8 // timing costs: the first cache misses of a rare timing would swamp less
#define COLD_TIMINGS 4          // timing costs that those misses may add to it
#define CLOCKS_DIFFER 1e-3

const struct call_tally *tally_in(const struct thread_block *block, uint32_t slot)
{
	uint32_t index = block->position[slot % MOST_SLOTS] - 1;
	return index < MOST_TALLIES && (block->tallies[index].timed || block->tallies[index].active)
		       ? &block->tallies[index]
		       : NULL;
}

void close_open_calls(const struct thread_block *block, uint64_t end_ticks, uint64_t end_sp,
		      struct map *tallies)
{
	// In doubles, since the program may have written anything here.
	double now = (double)end_ticks - (double)block->overhead, settled = (double)block->settled;
	for (uint32_t depth = MIN(block->depth, MOST_OPEN_CALLS); depth--;) {
		struct frame frame = block->frames[depth];
		const struct call_tally *original = tally_in(block, frame.slot);
		if (!original)
			continue;
		struct map_entry *entry = map_insert(tallies, frame.slot);
		struct call_tally *tally = entry->pointer;
		if (!tally)
			*(tally = entry->pointer = ecalloc(1, sizeof(*tally))) = *original;
		tally->active--;
		double duration = fmax(now - (double)frame.start, 0),
		       self = duration - fmin(settled - (double)frame.settled, duration);
		if (frame.sp < end_sp || fabs(frame.weight * (duration + fabs(self))) > 0x1p60)
			continue;
		tally->least = tally->timed ? MIN(tally->least, (int64_t)duration) : (int64_t)duration;
		tally->greatest = MAX(tally->greatest, (int64_t)duration);
		tally->nested += tally->active > 0;
		__builtin_add_overflow(tally->total, tally->active ? 0 : (int64_t)duration, &tally->total);
		__builtin_add_overflow(tally->sum, (int64_t)duration, &tally->sum);
		__builtin_add_overflow(tally->self, (int64_t)self, &tally->self);
		tally->weight++; // A call that never ends is like no other, whatever it was chosen to stand
				 // for.
		tally->timed++;
		settled = (double)frame.settled + duration;
	}
}

// Scaled to the calls, so that threads add up rightly.
static void read_histogram(const struct thread_block *block, const struct call_tally *tally, double calls,
			   struct timings *timings)
{
	float *buckets = timings->histogram, weight = 0;
	if (tally->histogram - 1 < MOST_HISTOGRAMS) {
		for (int i = 0; i < DURATION_BUCKETS; i++)
			weight += buckets[i] = (float)block->histograms[tally->histogram - 1][i];
	} else if (tally->timed <= 3) {
		buckets[duration_bucket((uint64_t)fmin(timings->least * 1e9, 0x1p60))]++;
		buckets[duration_bucket((uint64_t)fmin(timings->greatest * 1e9, 0x1p60))]++;
		weight = 2;
	}
	for (int i = 0; weight > 0 && i < DURATION_BUCKETS; i++)
		buckets[i] *= (float)calls / weight;
}

// The most that one call adds to the sum while standing for others, as all do if they are scaled up far.
static double heaviest_call(const struct call_tally *tally, double stood_for)
{
	return (double)MAX(tally->heaviest, 2 * (double)tally->weight < stood_for ? tally->greatest : 0);
}

// No call that stood for others weighed more than the heaviest, which bounds the variance. Calls that none
// stood for came at another time, and may have been half as long.
static double low_share(const struct call_tally *tally, double stood_for, struct timing_scale scale)
{
	double sum = (double)tally->sum, weight = (double)tally->weight;
	double chance = Z95 * sqrt(heaviest_call(tally, stood_for) * sum);
	double coldness =
		(weight - (double)tally->timed) * COLD_TIMINGS * scale.timing_s / scale.seconds_per_tick;
	return sum > 0 ? fmax(1 - (chance + coldness) / sum, 0) * (1 + fmin(weight / stood_for, 1)) / 2 : 0;
}

void timings_from_tally(const struct thread_block *block, const struct call_tally *tally, double calls,
			struct timing_scale scale, struct timings *timings)
{
	*timings = (struct timings){
		.callees_exact = true, .total = NAN, .self = NAN, .mean = NAN, .least = NAN, .greatest = NAN
	};
	if (!tally || !tally->timed || !tally->weight)
		return;
	double tick = scale.seconds_per_tick, weight = (double)tally->weight,
	       stood_for = calls - (double)tally->too_deep;
	timings->timed = tally->timed;
	timings->exact = tally->weight == tally->timed && weight >= stood_for;
	timings->callees_exact = !block->has_thinned || tally->self == tally->sum;
	timings->least = fmax((double)tally->least * tick, 0);
	timings->greatest = fmax((double)tally->greatest * tick, 0);

	bool thinned = tally->weight > tally->timed;
	double mean = (double)tally->sum / weight * tick;
	if (weight < LEAST_COVERAGE * stood_for ||
	    heaviest_call(tally, stood_for) > GREATEST_SHARE * fmax((double)tally->sum, 0) ||
	    (weight > 8 * (double)tally->timed && mean < SHORTEST_THINNED_MEAN * scale.timing_s))
		return;
	timings->mean = fmax(mean, 0);
	read_histogram(block, tally, calls, timings);
	timings->stands_on = weight;
	timings->low_share = low_share(tally, stood_for, scale);
	double factor = fmax(stood_for / weight, 1) * tick;
	timings->self = fmax((double)tally->self * factor, 0);
	// A recursive call looks outermost if the one around it was not timed.
	if (!tally->nested || !(thinned || stood_for > weight)) {
		timings->total = fmax((double)tally->total * factor, 0);
		timings->self = fmin(timings->self, timings->total);
	}
}

bool timings_fit(struct timings *timings, double life_s)
{
	if (!(fmax(timings->total, timings->self) > life_s * (1 + CLOCKS_DIFFER)))
		return true;
	*timings = (struct timings){ timings->timed,
				     .total = NAN,
				     .self = NAN,
				     .mean = NAN,
				     .least = timings->least,
				     .greatest = timings->greatest };
	return false;
}

// A part that is unknown is taken to be like the other.
static double add_scaled(double a, double a_calls, double b, double b_calls)
{
	if (isnan(a) || isnan(b))
		return (isnan(a) ? b / b_calls : a / a_calls) * (a_calls + b_calls);
	return a + b;
}

bool timings_cover(const struct timings *timings, double calls)
{
	return timings->stands_on >= LEAST_COVERAGE * calls || timings->exact;
}

void timings_add(struct timings *sum, double calls, const struct timings *more, double more_calls)
{
	sum->timed += more->timed;
	sum->exact &= more->exact;
	sum->callees_exact &= more->callees_exact;
	double mine = fmax(sum->mean, 0) * calls, theirs = fmax(more->mean, 0) * more_calls;
	sum->low_share =
		mine + theirs > 0 ? (sum->low_share * mine + more->low_share * theirs) / (mine + theirs) : 0;
	sum->stands_on += more->stands_on;
	sum->total = add_scaled(sum->total, calls, more->total, more_calls);
	sum->self = add_scaled(sum->self, calls, more->self, more_calls);
	sum->mean = add_scaled(sum->mean * calls, calls, more->mean * more_calls, more_calls) /
		    (calls + more_calls);
	sum->least = fmin(sum->least, more->least);
	sum->greatest = fmax(sum->greatest, more->greatest);
	for (int i = 0; i < DURATION_BUCKETS; i++)
		sum->histogram[i] += more->histogram[i];
}
