// silent_exit.h: how a process ended that did not say that it would, though tare is not its parent.
#pragma once

#include "follow/follower.h"

// A descriptor through which the kernel may tell that, also after the process is reaped; or -1.
int silent_exit_watch(pid_t pid);
// Posts an event, if it ended badly. Its memory is gone, perhaps by an exec that was not followed.
void silent_exit_report(struct follower *follower, const struct space *space);
