// follower_run.h: starts and stops a follower, and drives its parts from the loop.
#pragma once

#include "follow/follower.h"

// Gets ready, and plans what the program will need first. `executable` may be NULL.
struct error *follower_open(struct follower *follower, const char *executable);
// The program is tare's child, held before its exec.
struct error *follower_start(struct follower *follower, struct child *child);
struct error *follower_attach(struct follower *follower, struct child *stand_in);
// Ends every space. Processes that live on lose their probes.
void follower_stop(struct follower *follower);
// Safe on a zeroed struct.
void drop_follower(struct follower *follower);

// From any thread: the one that waited for this event may go on.
void follower_acknowledge(struct follower *follower, uint64_t ticket);
