// confine.h: keeps a process, and all that it starts, from changing anything outside itself.
//
// It may read files, compute and start threads and processes. Opening a file for writing, using the network,
// signalling others and every system call not known to be harmless fail with EPERM. This guards against a
// program's ordinary side effects, not against a hostile one.
#pragma once

#include <stdbool.h>

// For a child between fork and exec. False, with errno set, if the kernel refuses.
bool confine_self(void);
