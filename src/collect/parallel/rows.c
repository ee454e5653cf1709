#include "collect/parallel/rows.h"

#include <math.h>
#include <sys/param.h>

#include "collect/parallel/hooks.h"

// clang-format off
#define TABLE(name) { "SELECT max(rowid) FROM " name, "DELETE FROM " name " WHERE rowid > ?" }
// clang-format on
static const struct {
	const char *last, *retract;
} tables[PARALLEL_TABLES] = { TABLE("mpi_caller"),  TABLE("mpi_call"),    TABLE("mpi_message"),
			      TABLE("mpi_awaited"), TABLE("mpi_meeting"), TABLE("openmp_region") };

struct writing {
	struct profile *profile;
	struct sites *sites;
	struct ledger_owner owner;
	double tick_s;
};

static int64_t site_of(const struct writing *w, uint64_t address, unsigned routine)
{
	return sites_row(w->sites, w->owner.place, address, mpi_routine_name(routine));
}

static struct sql_value peer_of(const struct row_key *key)
{
	return sql_integer_if(key->peer >= 0, key->peer);
}

// The mean of the calls that took about as long as the one that a tenth were quicker than.
static double quick_ticks(const struct call_row *row, double weight)
{
	double quicker = 0;
	int first = 0;
	while (first < CALL_BUCKETS - 2 && (quicker += (double)row->buckets[first].weight) < weight / 10)
		first++;
	return (double)(row->buckets[first].ticks + row->buckets[first + 1].ticks) /
	       (double)(row->buckets[first].weight + row->buckets[first + 1].weight);
}

static double write_call(const struct writing *w, const struct call_row *row)
{
	double weight = 0, ticks = 0;
	for (int i = 0; i < CALL_BUCKETS; i++) {
		weight += (double)row->buckets[i].weight;
		ticks += (double)row->buckets[i].ticks;
	}
	const char *role = row->key.role == MPI_ROLE_BOUND     ? "bound"
			   : row->key.role == MPI_ROLE_BLOCKED ? "blocked"
			   : row->key.role == MPI_ROLE_MET     ? "met"
			   : row->key.role == MPI_ROLE_POLLED  ? "polled"
							       : NULL;
	profile_write(w->profile, "INSERT INTO mpi_call VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", w->owner.process,
		      site_of(w, row->key.site, row->key.routine), role, peer_of(&row->key),
		      sql_id((int64_t)row->key.team), row->key.size_class, row->calls,
		      llround(ticks * w->tick_s * 1e9),
		      sql_integer_if(role && weight > 0,
				     weight > 0 ? llround(quick_ticks(row, weight) * w->tick_s * 1e9) : 0));
	return ticks * w->tick_s;
}

const char *rows_direction(enum mpi_role role)
{
	return role == MPI_ROLE_SENT         ? "sent"
	       : role == MPI_ROLE_RECEIVED   ? "received"
	       : role == MPI_ROLE_COLLECTIVE ? "collective"
					     : "one-sided";
}

static void write_message(const struct writing *w, const struct message_row *row)
{
	int64_t site = site_of(w, row->key.site, row->key.routine);
	if (row->key.role == MPI_ROLE_AWAITED)
		profile_write(w->profile, "INSERT INTO mpi_awaited VALUES (?, ?, ?, ?)", w->owner.process,
			      site, row->key.peer, row->messages);
	else
		profile_write(w->profile, "INSERT INTO mpi_message VALUES (?, ?, ?, ?, ?, ?, ?)",
			      w->owner.process, site, rows_direction(row->key.role), peer_of(&row->key),
			      row->key.size_class, row->messages, row->bytes);
}

static void write_meeting(const struct writing *w, const struct meeting *meeting, uint64_t threshold)
{
	double ticks = (double)meeting->ticks, period = fmax((double)meeting->period, 1);
	profile_write(w->profile, "INSERT INTO mpi_meeting VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1)",
		      w->owner.process, site_of(w, meeting->site, meeting->routine), meeting->team,
		      meeting->sequence, meeting->size_class, llround(ticks * w->tick_s * 1e9),
		      sql_integer_if(meeting->is_to_root, llround(fmax(period - ticks, 0) * w->tick_s * 1e9)),
		      llround(fmax((double)threshold / period, 1)));
}

static void write_mpi(const struct writing *w, const struct ledger *ledger)
{
	double seconds = 0;
	for (uint32_t i = 0, count = MIN(ledger->calls.count, MOST_CALL_ROWS); i < count; i++)
		seconds += write_call(w, &ledger->calls.rows[i]);
	for (uint32_t i = 0, count = MIN(ledger->messages.count, MOST_MESSAGE_ROWS); i < count; i++)
		write_message(w, &ledger->messages.rows[i]);
	for (uint32_t i = 0, count = MIN(ledger->meeting_count, MOST_MEETINGS); i < count; i++)
		write_meeting(w, &ledger->meetings[i], ledger->meeting_threshold);
	profile_write(w->profile, "INSERT INTO mpi_caller VALUES (?, ?, ?, ?, ?, ?)", w->owner.process,
		      sql_integer_if(ledger->ranks > 0, ledger->rank), sql_id(ledger->ranks), seconds,
		      !!ledger->saw_init, !ledger->has_thinned && !ledger->lost);
	if (ledger->most_beside)
		profile_write(w->profile, "REPLACE INTO mpi_overlap VALUES (?, ?)", w->owner.process,
			      ledger->most_beside % MOST_LEDGERS + 1);
}

// The entries that were watched give the shares of the time of all.
static void write_region(const struct writing *w, const struct region_row *row)
{
	double elapsed_s = (double)row->elapsed * w->tick_s;
	double scale =
		row->watched_elapsed && !row->has_tasks ? elapsed_s / (double)row->watched_elapsed : NAN;
	profile_write(w->profile, "INSERT INTO openmp_region VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		      w->owner.process, sites_row(w->sites, w->owner.place, row->key.site, NULL),
		      row->entries, row->watched, elapsed_s, !row->is_estimated,
		      (double)row->threads_times_elapsed / (double)row->watched_elapsed,
		      fmin((double)row->working * scale, isnan(scale) ? NAN : elapsed_s),
		      (double)row->at_barriers * scale, (double)row->at_locks * scale,
		      (double)row->serial * w->tick_s, !!row->is_nested);
}

void rows_write(struct parallel_rows *rows, const struct ledger *ledger, struct ledger_owner owner,
		double tick_s)
{
	struct writing writing = { rows->sites.session->profile, &rows->sites, owner, tick_s };
	if (ledger->calls.count)
		write_mpi(&writing, ledger);
	for (uint32_t i = 0, count = MIN(ledger->regions.count, MOST_REGION_ROWS); i < count; i++)
		write_region(&writing, &ledger->regions.rows[i]);
	rows->has_unsettled = true;
}

void rows_settle(struct parallel_rows *rows)
{
	for (int i = 0; rows->has_unsettled && i < PARALLEL_TABLES; i++)
		rows->settled[i] = profile_write(rows->sites.session->profile, tables[i].last);
	rows->has_unsettled = false;
}

void rows_retract(struct parallel_rows *rows)
{
	for (int i = 0; rows->has_unsettled && i < PARALLEL_TABLES; i++)
		profile_write(rows->sites.session->profile, tables[i].retract, rows->settled[i]);
	rows->has_unsettled = false;
}
