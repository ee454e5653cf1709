#include "profile/sliced.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/invariant.h"
#include "base/search.h"

// Some 8 MB of a table, which a page can still hold.
enum { MOST_CELLS_OF_A_JOB = 1 << 19 };

struct series *sliced_series(struct sliced *sliced, struct series_key key)
{
	for (uint64_t hash = hash_bytes(&key, sizeof(key));; hash++) {
		struct map_entry *entry = map_insert(&sliced->by_key, hash);
		struct series *series = entry->pointer;
		if (!series) {
			series = entry->pointer = ecalloc(1, sizeof(*series));
			series->key = key;
			vec_push(&sliced->series, series);
		}
		if (!memcmp(&series->key, &key, sizeof(key)))
			return series;
	}
}

static int64_t slice_at(const struct sliced *sliced, double time)
{
	return (int64_t)(1e6 * time / (double)sliced->step_us);
}

static int64_t slice_count(const struct sliced *sliced)
{
	return slice_at(sliced, sliced->until_s) - slice_at(sliced, sliced->from_s) + 1;
}

static void add_to_cell(struct sliced *sliced, struct series *series, double slice, const double *amounts,
			double share)
{
	size_t width = 1 + sliced->figures, count = series->cells.count / width;
	size_t index = COUNT_LEADING(i, count, series->cells.items[i * width] < slice);
	if (index == count || series->cells.items[index * width] != slice) {
		series->cells.count += width;
		vec_reserve(&series->cells, series->cells.count);
		double *cell = series->cells.items + index * width;
		memmove(cell + width, cell, (count - index) * width * sizeof(*cell));
		memset(cell, 0, width * sizeof(*cell));
		*cell = slice;
		sliced->cell_count++;
	}
	for (size_t i = 0; i < sliced->figures; i++)
		series->cells.items[index * width + 1 + i] += share * amounts[i];
}

static void widen(struct sliced *sliced)
{
	if (sliced->before_widening)
		sliced->before_widening(sliced);
	sliced->step_us *= 2;
	sliced->cell_count = 0;
	vec_each (series, &sliced->series) {
		struct series narrow = **series;
		memset(&(*series)->cells, 0, sizeof(narrow.cells));
		series_each_cell (cell, sliced, &narrow)
			add_to_cell(sliced, *series, floor(cell[0] / 2), cell + 1, 1);
		vec_free(&narrow.cells);
	}
}

static void widen_for_cells(struct sliced *sliced, size_t most)
{
	while (sliced->cell_count > most && slice_count(sliced) >= 2 * FEWEST_TIME_SLICES)
		widen(sliced);
}

void sliced_widen_towards(struct sliced *sliced, double seconds)
{
	while (2e-6 * (double)sliced->step_us <= seconds)
		widen(sliced);
}

static void cover(struct sliced *sliced, struct series *series, double from_s, double until_s)
{
	sliced->from_s = sliced->cell_count ? fmin(sliced->from_s, from_s) : from_s;
	sliced->until_s = fmax(sliced->until_s, until_s);
	series->from_s = series->cells.count ? fmin(series->from_s, from_s) : from_s;
	series->until_s = fmax(series->until_s, until_s);
}

// The usual case, which a program that allocates at full speed waits for.
static bool add_to_latest(struct sliced *sliced, struct series *series, double time, const double *amounts)
{
	double *latest = series->cells.count ? series_latest(sliced, series) : NULL;
	if (!latest || time < series->until_s || latest[-1] != (double)slice_at(sliced, time))
		return false;
	for (size_t i = 0; i < sliced->figures; i++)
		latest[i] += amounts[i];
	series->until_s = time;
	sliced->until_s = MAX(sliced->until_s, time);
	return true;
}

void sliced_add(struct sliced *sliced, struct series *series, double from_s, double until_s,
		const double *amounts)
{
	if (from_s == until_s && add_to_latest(sliced, series, from_s, amounts))
		return;
	from_s = fmax(from_s, 0);
	until_s = fmax(until_s, from_s);
	cover(sliced, series, from_s, until_s);
	while (slice_count(sliced) > MOST_TIME_SLICES)
		widen(sliced);
	widen_for_cells(sliced, sliced->most_cells);
	double left = 1;
	int64_t last = slice_at(sliced, until_s);
	for (int64_t slice = slice_at(sliced, from_s); slice < last; slice++) {
		double after =
			(until_s - 1e-6 * (double)((slice + 1) * sliced->step_us)) / (until_s - from_s);
		add_to_cell(sliced, series, (double)slice, amounts, left - after);
		left = after;
	}
	add_to_cell(sliced, series, (double)last, amounts, left);
}

void sliced_add_series(struct sliced *sliced, struct series *series, const struct series *other)
{
	if (other->cells.count)
		cover(sliced, series, other->from_s, other->until_s);
	series_each_cell (cell, sliced, other)
		add_to_cell(sliced, series, cell[0], cell + 1, 1);
}

int64_t sliced_job_ranks(struct profile *profile)
{
	int64_t ranks =
		profile_has_table(profile, "job") ? profile_write(profile, "SELECT max(ranks) FROM job") : 0;
	return MAX(ranks, 1);
}

bool sliced_fit(struct sliced *sliced, int64_t shares)
{
	size_t most = MOST_CELLS_OF_A_JOB / shares;
	widen_for_cells(sliced, most);
	return sliced->cell_count <= most;
}

static long long nearest(double number)
{
	return llround(fmax(fmin(number, 0x1p60), -0x1p60));
}

char *sliced_json(const struct sliced *sliced, const struct series *series)
{
	double sums[16] = { 0 };
	INVARIANT(sliced->figures <= COUNT_OF(sums));
	enum { LONGEST_NUMBER = 24 }; // with its punctuation
	char *text = ecalloc(series->cells.count + 1, LONGEST_NUMBER), *end = stpcpy(text, "[");
	series_each_cell (cell, sliced, series) {
		end += sprintf(end, "%s[%lld", end > text + 1 ? "," : "", nearest(cell[0]));
		for (size_t i = 0; i < sliced->figures; i++) {
			long long before = nearest(sums[i]);
			sums[i] += cell[1 + i];
			end += sprintf(end, ",%lld", nearest(sums[i]) - before);
		}
		*end++ = ']';
	}
	*end = ']';
	return text;
}

void drop_sliced(struct sliced *sliced)
{
	vec_each (series, &sliced->series)
		vec_free(&(*series)->cells);
	vec_free(&sliced->series);
	drop_map_and_values(&sliced->by_key);
}
