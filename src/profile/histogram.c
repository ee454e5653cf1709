#include "profile/histogram.h"

#include <math.h>
#include <string.h>

void histogram_pack(const float weights[DURATION_BUCKETS], struct packed_histogram *packed)
{
	packed->size = 0;
	for (unsigned bucket = 0; bucket < DURATION_BUCKETS; bucket++) {
		if (weights[bucket] <= 0)
			continue;
		packed->bytes[packed->size] = bucket;
		memcpy(packed->bytes + packed->size + 1, &weights[bucket], sizeof(float));
		packed->size += HISTOGRAM_ENTRY_SIZE;
	}
}

void histogram_add_packed(float weights[DURATION_BUCKETS], const uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at + HISTOGRAM_ENTRY_SIZE <= size; at += HISTOGRAM_ENTRY_SIZE) {
		float weight;
		memcpy(&weight, bytes + at + 1, sizeof(weight));
		if (bytes[at] < DURATION_BUCKETS && weight > 0 && isfinite(weight))
			weights[bytes[at]] += weight;
	}
}

double histogram_quantile(const float weights[DURATION_BUCKETS], double share)
{
	double total = 0;
	for (unsigned bucket = 0; bucket < DURATION_BUCKETS; bucket++)
		total += weights[bucket];
	double wanted = share * total, below = 0;
	for (unsigned bucket = 0; bucket < DURATION_BUCKETS; bucket++) {
		if (weights[bucket] > 0 && below + weights[bucket] >= wanted) {
			double low = (double)duration_bucket_floor(bucket),
			       high = (double)duration_bucket_floor(bucket + 1);
			return 1e-9 * (low + (high - low) * (wanted - below) / weights[bucket]);
		}
		below += weights[bucket];
	}
	return NAN;
}

struct aggregate {
	float weights[DURATION_BUCKETS];
	double share;
};

static void add_row(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct aggregate *aggregate = sqlite3_aggregate_context(context, sizeof(*aggregate));
	if (!aggregate)
		return;
	const uint8_t *bytes = sqlite3_value_blob(arguments[0]);
	histogram_add_packed(aggregate->weights, bytes, sqlite3_value_bytes(arguments[0]));
	aggregate->share = count > 1 ? sqlite3_value_double(arguments[1]) : 0;
}

static void give_quantile(sqlite3_context *context)
{
	const struct aggregate *aggregate = sqlite3_aggregate_context(context, 0);
	if (aggregate)
		sqlite3_result_double(context, histogram_quantile(aggregate->weights, aggregate->share));
}

static void give_sum(sqlite3_context *context)
{
	const struct aggregate *aggregate = sqlite3_aggregate_context(context, 0);
	struct packed_histogram packed = { 0 };
	if (aggregate)
		histogram_pack(aggregate->weights, &packed);
	if (packed.size)
		sqlite3_result_blob(context, packed.bytes, (int)packed.size, SQLITE_TRANSIENT);
}

void histogram_register(sqlite3 *database)
{
	sqlite3_create_function(database, "histogram_sum", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, NULL,
				add_row, give_sum);
	sqlite3_create_function(database, "histogram_quantile", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
				NULL, add_row, give_quantile);
}
