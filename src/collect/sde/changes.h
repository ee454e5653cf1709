// changes.h: how much the events named with -e changed inside the functions named with -f.
#pragma once

#include "collect/sde/publisher.h"
#include "collect/session.h"

// Zero-initialised it is ready.
struct changes {
	struct map observers; // by pid: the observer's address
	struct map sums;      // by counter and function
};

// Has the agent call libsde's observer, if the process has our libsde.
void changes_connect(struct changes *changes, struct session *session, pid_t pid);
void changes_disconnect(struct changes *changes, pid_t pid);
// Tells the agent what the observer has lately cost.
void changes_pace(struct changes *changes, struct session *session, struct publisher *publisher);

// Once the publisher has ended.
void changes_add(struct changes *changes, struct session *session, const struct publisher *publisher);
// After the last publisher, and after the probes have written their counts.
void changes_write(const struct changes *changes, struct session *session);
void drop_changes(struct changes *changes);
