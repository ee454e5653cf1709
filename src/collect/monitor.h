// monitor.h: the session's own part in each beat: watches the processes and the machine, and books what
// tare's CPU time has cost the program.
#pragma once

#include "collect/session.h"

// For session->monitor. The caller frees it.
struct monitor *monitor_create(void);
// As the program starts.
void monitor_start(struct session *session);
// Before the sources' beats, and after them.
void monitor_beat(struct session *session);
void monitor_close_beat(struct session *session, double now);
// The share of the time, lately, for which some thread of the program has run or wanted to.
double monitor_demand(const struct session *session);
// Writes the run's row, and the ledger.
void monitor_write(struct session *session, bool last);
