#include "collect/sde/track.h"

#include <math.h>

#include "profile/names.h"

enum { MOST_POINTS = 512 };

struct counter_track {
	int64_t counter, value_row;
	VEC(int64_t) point_rows;
	double spacing;               // the least time between points
	double point_at, reading_at;  // the last of each
	struct sde_value point_value; // of the last point
	struct sde_value written;     // in value_row
};

// How the values of several processes become one. Levels, such as a residual, do not add up.
static const char *combination_for(const struct registration *registration)
{
	if (registration->kind == SDE_ENTRY_GROUP && registration->operation != SDE_SUM)
		return registration->operation == SDE_MAX ? "max" : "min";
	return registration->instant && registration->kind != SDE_ENTRY_COUNTER ? "mean" : "sum";
}

int64_t track_counter(struct session *session, const struct publisher *publisher, const struct tally *tally)
{
	const struct registration *latest = tally_latest(publisher, tally);
	if (latest->kind == SDE_ENTRY_RECORDER) {
		scoped(mem) char *name = eformat("%s:CNT", tally->name);
		return profile_counter(session->profile, name, "values", NULL, "sum");
	}
	scoped(mem) char *description =
		sde_heap_string(publisher->mapping.window, latest->entry->description);
	return profile_counter(session->profile, tally->name,
			       latest->kind == SDE_ENTRY_SET ? "members" : NULL, description,
			       combination_for(latest));
}

// What a forked child inherited and never changed is its parent's to report. If it ended unseen, it may
// have added to a total, which its row then marks as inexact.
static bool is_reported(const struct publisher *publisher, const struct tally *tally, bool last)
{
	const struct registration *latest = tally_latest(publisher, tally);
	bool is_in_doubt = last && !latest->exact && !latest->instant;
	bool is_parents = (latest->untouched && !is_in_doubt) || (latest->inherited && !latest->known);
	return tally->selected && (tally->track || tally->has_earlier || !is_parents);
}

static struct counter_track *track_for(struct session *session, struct publisher *publisher,
				       struct tally *tally)
{
	if (!tally->track) {
		tally->track = ecalloc(1, sizeof(*tally->track));
		tally->track->counter = track_counter(session, publisher, tally);
	}
	return tally->track;
}

// Drops every second point, and from now on takes them half as often.
static void thin(struct session *session, struct counter_track *track, double now)
{
	size_t kept = 0;
	for (size_t i = 0; i < track->point_rows.count; i++) {
		int64_t row = track->point_rows.items[i];
		if (i % 2)
			profile_write(session->profile, "DELETE FROM counter_series WHERE rowid = ?", row);
		else
			track->point_rows.items[kept++] = row;
	}
	track->point_rows.count = kept;
	track->spacing = now / (double)kept;
}

static void add_point(struct session *session, const struct publisher *publisher, struct counter_track *track,
		      double time, struct sde_value value)
{
	if (track->point_rows.count == MOST_POINTS)
		thin(session, track, time);
	vec_push(&track->point_rows,
		 profile_write(session->profile, "INSERT INTO counter_series VALUES (?, ?, ?, ?, ?)",
			       session->run, track->counter, publisher->process->id, time,
			       sql_sde_value(value)));
	track->point_at = time;
	track->point_value = value;
}

static bool is_a_number(struct sde_value value)
{
	return !value.real || !isnan(value.number.real);
}

static void sample(struct session *session, struct publisher *publisher, struct tally *tally, bool last)
{
	struct sde_value value;
	bool exact;
	if (publisher->process->pooled || !tally_value(publisher, tally, &value, &exact) ||
	    !is_a_number(value))
		return;
	struct counter_track *track = track_for(session, publisher, tally);
	double now = session_time(session);
	bool is_first = !track->point_rows.count,
	     changed = value.number.bits != track->point_value.number.bits;
	if (!is_first && !last && now < track->point_at + track->spacing)
		return;
	// The end of a flat stretch gets a point too, so that a line through the points is true.
	if (!is_first && changed && track->reading_at > track->point_at)
		add_point(session, publisher, track, track->reading_at, track->point_value);
	if (is_first || changed || (last && now > track->point_at))
		add_point(session, publisher, track, now, value);
	track->reading_at = now;
}

void tracks_sample(struct session *session, struct publisher *publisher)
{
	vec_each (tally, &publisher->tallies)
		if (is_reported(publisher, *tally, false))
			sample(session, publisher, *tally, false);
}

// Processes that share a row in `process` share their values' rows too.
static bool pool_value(struct session *session, const struct publisher *publisher, int64_t counter,
		       const char *combination, struct sde_value value, bool exact)
{
	return profile_write(
		session->profile,
		"UPDATE counter_value SET exact = exact AND ?1 AND ?2 <> 'mean', value = CASE ?2 "
		"WHEN 'sum' THEN value + ?3 WHEN 'min' THEN min(value, ?3) WHEN 'max' THEN max(value, ?3) "
		"ELSE value END WHERE process = ?4 AND counter = ?5 RETURNING 1",
		exact, combination, sql_sde_value(value), publisher->process->id, counter);
}

static void write_value(struct session *session, struct publisher *publisher, struct tally *tally, bool last)
{
	struct sde_value value;
	bool exact, known = tally_value(publisher, tally, &value, &exact);
	struct counter_track *track = track_for(session, publisher, tally);
	if (!last && (!known || (track->value_row && value.number.bits == track->written.number.bits)))
		return;
	const char *combination = combination_for(tally_latest(publisher, tally));
	if (publisher->process->pooled && known &&
	    pool_value(session, publisher, track->counter, combination, value, exact))
		return;
	const char *excuse = !known               ? tally_excuse(publisher, tally)
			     : is_a_number(value) ? NULL
						  : "it is NaN";
	track->written = value;
	track->value_row =
		profile_write(session->profile,
			      "INSERT OR REPLACE INTO counter_value (rowid, run, counter, process, value, "
			      "exact, not_measured) "
			      "VALUES (?, ?, ?, ?, ?, ?, ?)",
			      sql_id(track->value_row), session->run, track->counter, publisher->process->id,
			      known ? sql_sde_value(value) : sql_real(NAN), last && known && exact, excuse);
}

void tracks_flush(struct session *session, struct publisher *publisher, bool last)
{
	vec_each (item, &publisher->tallies) {
		struct tally *tally = *item;
		if (!is_reported(publisher, tally, last) || (publisher->process->pooled && !last))
			continue;
		write_value(session, publisher, tally, last);
		if (!last)
			continue;
		sample(session, publisher, tally, true);
		track_counter(session, publisher, tally); // The description may have come since.
		vec_free(&tally->track->point_rows);
		free(take(tally->track));
	}
}
