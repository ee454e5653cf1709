// rows.h: writes ledgers to the tables of schema/parallel.sql.
//
// The rows of a ledger that is still in use are written anew each time.
#pragma once

#include "collect/parallel/sites.h"
#include "wire/parallel_ledger.h"

enum { PARALLEL_TABLES = 6 };

// Start with { .sites.session = session }.
struct parallel_rows {
	struct sites sites;
	int64_t settled[PARALLEL_TABLES]; // the last row of each that stays
	bool has_unsettled;
};

struct ledger_owner {
	struct site_owner place;
	int64_t process; // its row
};

// Of a message, as the tables spell it.
const char *rows_direction(enum mpi_role role);
void rows_write(struct parallel_rows *rows, const struct ledger *ledger, struct ledger_owner owner,
		double tick_s);
// What has been written so far stays.
void rows_settle(struct parallel_rows *rows);
// Removes the rest.
void rows_retract(struct parallel_rows *rows);
