// adoption.h: decides when processes that run without a word get an agent.
//
// One whose threads all sleep is left alone until its CPU clock moves, unless the user wants every call.
#pragma once

#include "follow/follower.h"

// From any thread: the process has worked long enough to be adopted, if it is not followed.
void follower_suggest(struct follower *follower, pid_t pid);

// The rest is for follow/ only.

// At the start of a recording with -p: the follower's roots and their descendants. Time 0 is when it returns,
// and probes count from the first beat.
void adoption_attach(struct follower *follower);

// For these the lock is held.

// The process is not to be adopted before that time.
void adoption_put_off(struct follower *follower, pid_t pid, double until);
// Tries some of the processes that are waiting, if the budget has room.
void adoption_beat(struct follower *follower);
// Once the board is abandoned: notes what was missed, and takes the patches out of children that were not
// followed.
void adoption_end(struct follower *follower);
void drop_adoptees(struct follower *follower);
