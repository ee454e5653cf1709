// growth.h: how a ledger grew from one reading to the next, by slice of time.
#pragma once

#include "collect/parallel/rows.h"
#include "profile/sliced.h"

enum { MOST_GROWING = 6 };

// One of a ledger's tables.
struct table_growth {
	struct sliced sliced;
	VEC(struct row_growth {
		struct series *series;
		uint64_t last[MOST_GROWING];
	})
	rows;
};

struct ledger_growth {
	struct table_growth calls, messages, regions;
	struct table_growth in_mpi; // one row, with the time in all calls
	double began_at, read_at;
	int64_t readings;
};

// The ledger was still empty at `time`.
struct ledger_growth growth_begin(double time);
void growth_read(struct ledger_growth *growth, const struct ledger *ledger, double now, double tick_s);
// Once, when it grows no more.
void growth_write(struct ledger_growth *growth, struct sites *sites, struct ledger_owner owner);
void drop_ledger_growth(struct ledger_growth *growth);
