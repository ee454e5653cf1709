#include "collect/parallel/growth.h"

#include <math.h>
#include <sys/param.h>

#include "base/search.h"
#include "collect/parallel/hooks.h"

// Ledgers are read no more often than that.
enum { FIRST_STEP_US = 50000, MOST_CELLS = 1 << 13 };

// As in the tables sliced_*.
enum { CALLS, IN_CALLS, CALL_FIGURES };
enum { MESSAGES, BYTES, MESSAGE_FIGURES };
enum { ENTRIES, ELAPSED, SERIAL, NOT_WORKING, AT_BARRIERS, AT_LOCKS, REGION_FIGURES };

enum { KEY_SITE, KEY_ROUTINE, KEY_PEER, KEY_KIND };

struct reading {
	double since, now, tick_us;
};

struct stretch {
	double from, until, outside_s;
};

struct ledger_growth growth_begin(double time)
{
	return (struct ledger_growth){ .calls.sliced = { CALL_FIGURES, FIRST_STEP_US, MOST_CELLS },
				       .messages.sliced = { MESSAGE_FIGURES, FIRST_STEP_US, MOST_CELLS },
				       .regions.sliced = { REGION_FIGURES, FIRST_STEP_US, MOST_CELLS },
				       .in_mpi.sliced = { 1, FIRST_STEP_US, MOST_CELLS },
				       .began_at = time,
				       .read_at = time };
}

static struct row_growth *row_at(struct table_growth *table, size_t index)
{
	while (table->rows.count <= index)
		vec_push(&table->rows, { 0 });
	return &table->rows.items[index];
}

// The agent may be halfway through a row, and what seems to fall is made up for later.
static double take_growth(struct row_growth *row, int figure, uint64_t now)
{
	int64_t more = (int64_t)(now - row->last[figure]);
	row->last[figure] = more > 0 ? now : row->last[figure];
	return (double)MAX(more, 0);
}

static struct series *series_of(struct table_growth *table, struct row_growth *row, const struct row_key *key,
				int kind)
{
	struct series_key name = { { (int64_t)key->site, key->routine, MAX(key->peer, NO_PEER), kind } };
	return row->series = row->series ?: sliced_series(&table->sliced, name);
}

// Time is booked once it has passed, so that of a long call or region reaches back beyond the last reading.
static void add_since(struct table_growth *table, struct series *series, struct reading reading,
		      double microseconds, const double *amounts)
{
	double all = 0;
	for (size_t i = 0; i < table->sliced.figures; i++)
		all += amounts[i];
	if (all > 0)
		sliced_add(&table->sliced, series, fmin(reading.since, reading.now - 1e-6 * microseconds),
			   reading.now, amounts);
}

static void read_call(struct table_growth *table, struct row_growth *row, const struct call_row *call,
		      struct reading reading)
{
	uint64_t ticks = 0;
	for (int i = 0; i < CALL_BUCKETS; i++)
		ticks += call->buckets[i].ticks;
	double calls = take_growth(row, CALLS, call->calls),
	       spent = reading.tick_us * take_growth(row, IN_CALLS, ticks);
	if (calls + spent == 0)
		return;
	struct series *series = series_of(table, row, &call->key, 0);
	add_since(table, series, reading, 0, (double[CALL_FIGURES]){ [CALLS] = calls });
	add_since(table, series, reading, spent, (double[CALL_FIGURES]){ [IN_CALLS] = spent });
}

static void read_message(struct table_growth *table, struct row_growth *row,
			 const struct message_row *message, struct reading reading)
{
	double amounts[] = { take_growth(row, MESSAGES, message->messages),
			     take_growth(row, BYTES, message->bytes) };
	const struct row_key *key = &message->key;
	if (amounts[MESSAGES] + amounts[BYTES] > 0 && key->role != MPI_ROLE_AWAITED)
		add_since(table, series_of(table, row, key, key->size_class << CHAR_BIT | key->role), reading,
			  0, amounts);
}

static void read_time_in_mpi(struct table_growth *table, const struct ledger *ledger, struct reading reading)
{
	struct row_growth *row = row_at(table, 0);
	double spent = reading.tick_us * take_growth(row, 0, ledger->mpi_ticks);
	add_since(table, series_of(table, row, &(struct row_key){ 0 }, 0), reading, spent, &spent);
}

static double seconds_in_mpi(const struct table_growth *in_mpi, int64_t slice)
{
	const struct series *series = in_mpi->rows.items[0].series;
	const double *cells = series->cells.items;
	size_t count = series->cells.count / 2;
	size_t index = COUNT_LEADING(i, count, cells[2 * i] < (double)slice);
	return index < count && cells[2 * index] == (double)slice ? 1e-6 * cells[2 * index + 1] : 0;
}

// Serial time leaves MPI out, so it reaches back through what the calls have left of each slice.
static void add_serial(struct ledger_growth *growth, struct series *series, struct reading reading,
		       double microseconds)
{
	scoped(vec) VEC(struct stretch) stretches = { 0 };
	double step = 1e-6 * (double)growth->in_mpi.sliced.step_us, wanted_s = 1e-6 * microseconds;
	double until = reading.now, found_s = 0;
	for (int64_t slice = (int64_t)(until / step); slice >= 0; slice--) {
		double from = step * (double)slice;
		double outside =
			until > from ? 1 - seconds_in_mpi(&growth->in_mpi, slice) / (until - from) : 0;
		double reach = outside > 0 ? until - (wanted_s - found_s) / outside : -INFINITY;
		double first = fmin(reading.since, found_s < wanted_s ? reach : until);
		if (outside > 0 && until > first) {
			double outside_s = outside * (until - fmax(from, first));
			vec_push(&stretches, { fmax(from, first), until, outside_s });
			found_s += outside_s;
		}
		if (first >= from)
			break;
		until = from;
	}
	vec_each (stretch, &stretches)
		sliced_add(
			&growth->regions.sliced, series, stretch->from, stretch->until,
			(double[REGION_FIGURES]){ [SERIAL] = microseconds * stretch->outside_s / found_s });
	if (!stretches.count)
		add_since(&growth->regions, series, reading, microseconds,
			  (double[REGION_FIGURES]){ [SERIAL] = microseconds });
}

static void read_region(struct ledger_growth *growth, struct row_growth *row, const struct region_row *region,
			struct reading reading)
{
	struct table_growth *table = &growth->regions;
	const uint64_t sums[] = { region->entries,     region->elapsed,
				  region->serial,      region->watched_elapsed - region->working,
				  region->at_barriers, region->at_locks };
	double amounts[REGION_FIGURES], all = 0;
	for (int i = 0; i < REGION_FIGURES; i++)
		all += amounts[i] = take_growth(row, i, sums[i]) * (i == ENTRIES ? 1 : reading.tick_us);
	if (all == 0)
		return;
	struct series *series = series_of(table, row, &region->key, 0);
	double entries = amounts[ENTRIES], serial = amounts[SERIAL];
	amounts[ENTRIES] = amounts[SERIAL] = 0;
	add_since(table, series, reading, 0, (double[REGION_FIGURES]){ [ENTRIES] = entries });
	if (serial > 0)
		add_serial(growth, series, reading, serial);
	add_since(table, series, reading, amounts[ELAPSED], amounts);
}

void growth_read(struct ledger_growth *growth, const struct ledger *ledger, double now, double tick_s)
{
	struct reading reading = { fmin(growth->read_at, now), now, 1e6 * tick_s };
	for (uint32_t i = 0, count = MIN(ledger->calls.count, MOST_CALL_ROWS); i < count; i++)
		read_call(&growth->calls, row_at(&growth->calls, i), &ledger->calls.rows[i], reading);
	for (uint32_t i = 0, count = MIN(ledger->messages.count, MOST_MESSAGE_ROWS); i < count; i++)
		read_message(&growth->messages, row_at(&growth->messages, i), &ledger->messages.rows[i],
			     reading);
	read_time_in_mpi(&growth->in_mpi, ledger, reading);
	for (uint32_t i = 0, count = MIN(ledger->regions.count, MOST_REGION_ROWS); i < count; i++)
		read_region(growth, row_at(&growth->regions, i), &ledger->regions.rows[i], reading);
	growth->read_at = now;
	growth->readings++;
}

static bool fit(const struct ledger_growth *growth, struct sliced *sliced, int64_t ranks)
{
	sliced_widen_towards(sliced, (growth->read_at - growth->began_at) / (double)MAX(growth->readings, 1));
	return sliced_fit(sliced, ranks);
}

static int64_t site_of(struct sites *sites, struct ledger_owner owner, const struct series *series)
{
	const int64_t *key = series->key.parts;
	return sites_row(sites, owner.place, key[KEY_SITE], mpi_routine_name(key[KEY_ROUTINE]));
}

static struct sql_value peer_of(const struct series *series)
{
	return sql_integer_if(series->key.parts[KEY_PEER] >= 0, series->key.parts[KEY_PEER]);
}

void growth_write(struct ledger_growth *growth, struct sites *sites, struct ledger_owner owner)
{
	struct profile *profile = sites->session->profile;
	struct sliced *calls = &growth->calls.sliced, *messages = &growth->messages.sliced,
		      *regions = &growth->regions.sliced;
	int64_t ranks = sliced_job_ranks(profile);
	if (fit(growth, calls, ranks))
		vec_each (series, &calls->series)
			sliced_write(calls, *series, profile,
				     "INSERT INTO sliced_mpi_call VALUES (?, ?, ?, ?, ?, ?, ?)",
				     owner.process, site_of(sites, owner, *series), peer_of(*series));
	if (fit(growth, messages, ranks))
		vec_each (series, &messages->series) {
			int64_t kind = (*series)->key.parts[KEY_KIND];
			sliced_write(messages, *series, profile,
				     "INSERT INTO sliced_mpi_message VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
				     owner.process, site_of(sites, owner, *series),
				     rows_direction((uint8_t)kind), peer_of(*series), kind >> CHAR_BIT);
		}
	if (fit(growth, regions, ranks))
		vec_each (series, &regions->series)
			sliced_write(regions, *series, profile,
				     "INSERT INTO sliced_region VALUES (?, ?, ?, ?, ?, ?)", owner.process,
				     sites_row(sites, owner.place, (*series)->key.parts[KEY_SITE], NULL));
}

static void drop_table_growth(struct table_growth *table)
{
	drop_sliced(&table->sliced);
	vec_free(&table->rows);
}

void drop_ledger_growth(struct ledger_growth *growth)
{
	drop_table_growth(&growth->calls);
	drop_table_growth(&growth->messages);
	drop_table_growth(&growth->regions);
	drop_table_growth(&growth->in_mpi);
}
