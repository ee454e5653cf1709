// track.h: an event's rows in the counter tables: its value in one process, and its series over time.
#pragma once

#include "collect/sde/publisher.h"
#include "collect/session.h"

// The row of `counter` for the tally's number, which for a recorder is its count.
int64_t track_counter(struct session *session, const struct publisher *publisher, const struct tally *tally);

// After each reading: adds to the series of every selected event that changed.
void tracks_sample(struct session *session, struct publisher *publisher);
// Brings their values up to date. `last` also releases the tracks.
void tracks_flush(struct session *session, struct publisher *publisher, bool last);

static inline struct sql_value sql_sde_value(struct sde_value value)
{
	return value.real ? sql_real(value.number.real) : sql_integer(value.number.integer);
}
