#include "collect/probes/latency.h"

#include <math.h>
#include <string.h>

#include "profile/histogram.h"

#define SHORTEST_INTERVAL_S 0.04

enum { MOST_INTERVALS = 1024, MOST_CELLS = 8192 };

struct latency_cell {
	float weights[DURATION_BUCKETS];
	uint64_t timed;
	bool is_written;
};

static struct latency_cell *need_cell(struct map *cells, uint64_t interval, int64_t function)
{
	struct map_entry *entry = map_insert(cells, interval << 32 | (uint32_t)function);
	return entry->pointer = entry->pointer ?: ecalloc(1, sizeof(struct latency_cell));
}

static unsigned bucket_of(int64_t ticks, double seconds_per_tick)
{
	return duration_bucket((uint64_t)fmin(fmax(1e9 * seconds_per_tick * (double)ticks, 0), 1e18));
}

void latency_take(struct latency *latency, int64_t function, const struct thread_block *block,
		  const struct call_tally *tally, double seconds_per_tick, struct latency_taken *taken)
{
	uint64_t timed = tally->timed;
	if (timed <= taken->timed)
		return;
	uint32_t buckets[DURATION_BUCKETS] = { 0 }, histogram = tally->histogram;
	if (histogram - 1 < MOST_HISTOGRAMS) {
		memcpy(buckets, block->histograms[histogram - 1], sizeof(buckets));
	} else if (timed <= 2) {
		buckets[bucket_of(tally->least, seconds_per_tick)]++;
		buckets[bucket_of(tally->greatest, seconds_per_tick)] += timed - 1;
	} else {
		return;
	}
	taken->buckets = taken->buckets ?: ecalloc(1, sizeof(buckets));
	// The agent halves them all when one is full.
	bool is_halved = false;
	for (unsigned i = 0; i < DURATION_BUCKETS; i++)
		is_halved |= buckets[i] < taken->buckets[i] && taken->buckets[i] >> 30;
	struct latency_cell *cell = need_cell(&latency->cells, latency->ends.count, function);
	for (unsigned i = 0; i < DURATION_BUCKETS; i++)
		cell->weights[i] += (float)fmax((double)buckets[i] - (taken->buckets[i] >> is_halved), 0);
	cell->timed += timed - taken->timed;
	cell->is_written = false;
	taken->timed = timed;
	memcpy(taken->buckets, buckets, sizeof(buckets));
}

static double start_of(const struct latency *latency, size_t interval)
{
	return interval ? latency->ends.items[interval - 1] : 0;
}

bool latency_is_due(const struct latency *latency, double now)
{
	return now - start_of(latency, latency->ends.count) >= fmax(latency->length, SHORTEST_INTERVAL_S);
}

// A last one without a partner is open again.
static void halve(struct latency *latency)
{
	struct map halved = { 0 };
	map_each (entry, &latency->cells) {
		const struct latency_cell *cell = entry->pointer;
		struct latency_cell *sum = need_cell(&halved, entry->key >> 33, (uint32_t)entry->key);
		for (unsigned i = 0; i < DURATION_BUCKETS; i++)
			sum->weights[i] += cell->weights[i];
		sum->timed += cell->timed;
	}
	drop_map_and_values(&latency->cells);
	latency->cells = halved;
	latency->ends.count /= 2;
	for (size_t i = 0; i < latency->ends.count; i++)
		latency->ends.items[i] = latency->ends.items[2 * i + 1];
	latency->length = start_of(latency, latency->ends.count) / (double)latency->ends.count;
	latency->is_rearranged = true;
}

void latency_close(struct latency *latency, double now)
{
	map_each (entry, &latency->cells) // Their end is known now.
		((struct latency_cell *)entry->pointer)->is_written &=
			entry->key >> 32 != latency->ends.count;
	vec_push(&latency->ends, now);
	if (latency->ends.count >= MOST_INTERVALS ||
	    (latency->cells.count > MOST_CELLS && latency->ends.count > 1))
		halve(latency);
}

void latency_write(struct latency *latency, struct profile *profile, int64_t run, double now)
{
	if (latency->is_rearranged)
		profile_write(profile, "DELETE FROM call_interval");
	latency->is_rearranged = false;
	map_each (entry, &latency->cells) {
		struct latency_cell *cell = entry->pointer;
		size_t interval = entry->key >> 32;
		if (cell->is_written)
			continue;
		struct packed_histogram packed;
		histogram_pack(cell->weights, &packed);
		double calls = 0;
		for (unsigned i = 0; i < DURATION_BUCKETS; i++)
			calls += cell->weights[i];
		profile_write(profile, "REPLACE INTO call_interval VALUES (?, ?, ?, ?, ?, ?, ?)", run,
			      (uint32_t)entry->key, start_of(latency, interval),
			      interval < latency->ends.count ? latency->ends.items[interval] : now,
			      llround(calls), cell->timed, sql_blob(packed.bytes, packed.size));
		cell->is_written = true;
	}
}

void drop_latency(struct latency *latency)
{
	vec_free(&latency->ends);
	drop_map_and_values(&latency->cells);
}
