// eviction.h: takes the agent out of a process that keeps forking children which there is no room to follow.
// For follow/ only; the lock is held.
//
// The kernel copies the agent's mappings at every fork, which makes it a third dearer. A process that has
// been left may be adopted again later.
#pragma once

#include "follow/follower.h"

// Tells the agents of such processes to ask at their next fork.
void eviction_beat(struct follower *follower);
// `pc` is where the thread that asks would go on.
enum answer eviction_answer(struct follower *follower, struct space *space, uint64_t pc);
