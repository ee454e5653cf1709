// epitaph.h: how a process ended that did not say that it would, though tare is not its parent.
#pragma once

#include "follow/follower.h"

// A descriptor through which the kernel may tell that, also after the process is reaped; or -1.
int epitaph_open(pid_t pid);
// Posts the news, if it ended badly. Its memory is gone, perhaps by an exec that was not followed.
void epitaph_tell(struct follower *follower, const struct space *space);
