// rows.h: writes what the probes have seen into the profile, on the thread that owns that. It holds the
// follower's lock only to copy.
#pragma once

#include "collect/probes/coverage.h"
#include "collect/probes/slow_calls.h"

// Start with the first two fields.
struct rows {
	struct session *session;
	struct client *client;

	struct slow_calls *slow; // NULL unless the user has named functions

	// Private.
	struct coverage coverage;
	struct map pooled;   // by function id
	struct map refusals; // by planned module: how many are written, plus one
	size_t stat_rows;
};

// Writes and releases the accounts and the spaces that have ended.
void rows_write_ended(struct rows *rows);
// Takes the slow calls out of the threads' blocks.
void rows_read_slow_calls(struct rows *rows);
// Brings all the rest up to date.
void rows_flush(struct rows *rows, bool last);
void drop_rows(struct rows *rows);
