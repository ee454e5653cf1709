// unseen.h: notices processes that use a device or run a JVM without reporting it, and tells the user why.
//
// It goes by the drivers that a process has mapped. A driver is loaded just before tare's library is, so
// nothing is said until the run is over.
#pragma once

#include "collect/session.h"
#include "wire/devices.h"

enum { CLEARED_SIZE = 64 };

// A process that had no driver mapped, and how much library code it had then.
struct cleared {
	pid_t pid;
	long code_kib;
};

// Start with the first two set.
struct unseen {
	struct session *session;
	struct error *no_channels; // why no process can report, or NULL
	struct map verdicts;       // by process and API: the reason, or NULL if it did report
	double next_scan;
	size_t scanned;
	struct cleared cleared[CLEARED_SIZE]; // by pid
};

void unseen_note_reported(struct unseen *unseen, pid_t pid, enum device_api api);
void unseen_inspect(struct unseen *unseen, const struct process *process);
// Inspects running processes, ever less often.
void unseen_scan(struct unseen *unseen);
void unseen_report(struct unseen *unseen);
void drop_unseen(struct unseen *unseen);
