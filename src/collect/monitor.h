// monitor.h: the session's own part in each beat: watches the processes and the machine, and books what tare's
// CPU time has cost the program.
#pragma once

#include "govern/contention.h"
#include "launch/cores.h"

struct session;

struct monitor {
	struct cores cores;

	// Private.
	struct contention contention;
	struct concurrency concurrency;
	struct core_use use;
	double read_at, searched_at;
	double own_s, polled_s, program_s, waited_s, awaited_s;
	double own_at_start, reaped_before;
};

// As the program starts.
void monitor_start(struct session *session);
void monitor_beat(struct session *session);
// Since then.
double monitor_own_cpu(const struct session *session);
// The share of the time, lately, for which some thread of the program has run or wanted to.
double monitor_demand(const struct session *session);
// Writes the run's row, and the ledger.
void monitor_write(struct session *session, bool last);
