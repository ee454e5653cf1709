#include "collect/samples/spread.h"

#include <math.h>

#define MOST_OVERWEIGHT 1.5 // against the bursts before it
#define KEPT_A_BURST 0.8

double spread_weigh_burst(struct spread *spread, double watched_s)
{
	if (watched_s <= 0)
		return 1;
	double usual =
		(spread->recent_weight_s + spread->unwatched_s) / (spread->recent_watched_s + watched_s);
	double scale = fmax(fmin(spread->unwatched_s / watched_s, MOST_OVERWEIGHT * usual), 1);
	spread->unwatched_s = fmax(spread->unwatched_s - scale * watched_s, 0);
	spread->recent_weight_s = KEPT_A_BURST * (spread->recent_weight_s + scale * watched_s);
	spread->recent_watched_s = KEPT_A_BURST * (spread->recent_watched_s + watched_s);
	return scale;
}

void spread_add(struct spread *spread, int64_t function, enum measure measure, double seconds)
{
	if (!spread->is_in_burst)
		return;
	map_insert(&spread->present.seconds, 2 * function + measure)->real += seconds;
	spread->present.all_s += measure == SELF_TIME ? seconds : 0;
}

static double share_in(const struct burst *burst, uint64_t key)
{
	const struct map_entry *entry = map_find(&burst->seconds, key);
	return entry ? entry->real / burst->all_s : 0;
}

void spread_end_burst(struct spread *spread)
{
	struct burst *present = &spread->present, *last = &spread->last;
	spread->is_in_burst = false;
	if (present->all_s == 0)
		return;
	map_each (entry, &last->seconds)
		if (entry->real > 0)
			map_insert(&present->seconds, entry->key);
	map_each (entry, &present->seconds) {
		double change = share_in(present, entry->key) - share_in(last, entry->key);
		map_insert(&spread->variances, entry->key)->real += pow(change * present->all_s, 2) / 2;
	}
	drop_map(&last->seconds);
	*last = *present;
	*present = (struct burst){ 0 };
}

void spread_write(struct spread *spread, struct profile *profile, int64_t run)
{
	map_each (entry, &spread->variances)
		profile_write(profile,
			      "INSERT INTO sample_spread VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE "
			      "SET self_variance = self_variance + ?3, total_variance = total_variance + ?4",
			      run, entry->key / 2, entry->key % 2 == SELF_TIME ? entry->real : 0.0,
			      entry->key % 2 == TOTAL_TIME ? entry->real : 0.0);
	drop_map(&spread->variances);
}

void drop_spread(struct spread *spread)
{
	drop_map(&spread->present.seconds);
	drop_map(&spread->last.seconds);
	drop_map(&spread->variances);
}
