// entry.h: brings the agent into a process that is running, or takes in one that was not followed at its
// fork. For follow/ only; the lock is held.
//
// When tare leaves, the agent stays behind, idle, since a thread may still be in a trampoline. The next
// attachment takes it over and frees the rest, so attaching again and again makes nothing grow.
#pragma once

#include "follow/follower.h"

// Puts the hooks in too, and leaves the probes that it is to have as the space's changes. If all its threads
// sleep it fails, unless it `may_wake` one that cannot tell. An errno of EAGAIN means that a later try may
// succeed.
struct error *enter_process(struct follower *follower, pid_t pid, bool may_wake);
