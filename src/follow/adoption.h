// adoption.h: brings the agent into a running process, or takes in one that went astray at its fork.
// For follow/ only; the lock is held.
//
// When tare leaves, the agent stays behind, idle, since a thread may still be in a trampoline. The next
// attachment takes it over and frees the rest, so attaching again and again makes nothing grow.
#pragma once

#include "follow/follower.h"

// The first process of a recording with -p. It creates the shared file, and `open_board` is called with it.
struct error *adoption_attach(struct follower *follower, pid_t pid,
			      struct error *(*open_board)(struct follower *follower, const char *file));
// The process is not to be adopted before that time.
void adoption_put_off(struct follower *follower, pid_t pid, double until);
// Tries one of the processes that have been suggested, if the budget has room.
void adoption_beat(struct follower *follower);
