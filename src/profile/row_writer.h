// row_writer.h: writes rows to a profile on a thread of its own, so that reading the next ones overlaps it.
//
// Rows are written in order. From the first row until row_writer_wait() the profile is the writer's alone.
#pragma once

#include "profile/profile.h"

enum { ROWS_AT_ONCE = 32 };

// `many` may be NULL. Else it does the work of `one` for ROWS_AT_ONCE rows, which is faster.
struct row_statement {
	sqlite3_stmt *one, *many;
};

struct row_writer;

struct error *row_writer_start(struct profile *profile, struct row_writer **writer);
// Names the origin of the rows that follow, for an error's message. Fails if an earlier row did.
struct error *row_writer_begin(struct row_writer *writer, const char *origin);
// Copies the values: one for each parameter of `statement->one`, text with its size. Waits if the writer is
// some MB behind.
void row_writer_add(struct row_writer *writer, const struct row_statement *statement,
		    const struct sql_value *values);
// Returns when all rows are written, with the first failure.
struct error *row_writer_wait(struct row_writer *writer);
// Safe on NULL.
void row_writer_stop(struct row_writer *writer);
