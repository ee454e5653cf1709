// remote_file.h: gives a frozen process a descriptor of tare's shared memory.
#pragma once

#include "base/shared_memory.h"
#include "patch/freeze.h"

// The process may be another user's, or in a container. Closing the descriptor is up to the caller.
struct error *remote_open(struct frozen *frozen, const struct shared_memory *shared, long *descriptor);
void remote_close(struct frozen *frozen, long descriptor);
