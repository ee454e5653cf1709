// rows.h: writes what the probes have seen into the profile, on the thread that owns that. It holds the
// follower's lock only to copy.
#pragma once

#include "collect/probes/coverage.h"
#include "collect/session.h"

// Start with the first two fields.
struct rows {
	struct session *session;
	struct client *client;

	// Private.
	struct coverage coverage;
	struct map pooled;   // by function id
	struct map refusals; // by planned module: how many are written, plus one
	size_t stat_rows;
};

// Writes and releases the accounts and the spaces that have ended.
void rows_write_ended(struct rows *rows);
// Brings all the rest up to date.
void rows_flush(struct rows *rows, bool last);
void drop_rows(struct rows *rows);
