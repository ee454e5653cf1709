// traps.h: breakpoints that hold sleepers back during one freeze, where no gate does.
//
// A trap is one byte, so a thread that wakes while it is written meets either that or the old instruction. A
// patch can go in beneath it, and takes effect when the trap is lifted: the kernel changes its own code so.
// Every thread of the process must be traced by the caller, from before the first trap until after the last.
// Lifting them and undoing a hit take no lock.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

struct trap {
	uint64_t address;
	uint8_t covered;
};

typedef VEC(struct trap) traps_t;

bool traps_cover(const traps_t *traps, uint64_t address);
// False if the code there cannot be written.
bool traps_set(traps_t *traps, int memory, uint64_t address);
// Restores what they cover. They stay listed, for threads that have just met one.
void traps_lift(const traps_t *traps, int memory);

// As remote_read() and remote_write(), but beneath the traps.
bool traps_read(const traps_t *traps, int memory, uint64_t address, uint8_t *bytes, size_t size);
bool traps_write(traps_t *traps, int memory, uint64_t address, const uint8_t *bytes, size_t size);

// If a stopped thread has met a trap, puts it back in front of that, and takes its SIGTRAP away. The kernel
// has unblocked the signal, so `blocks_signal` says whether it was blocked. Gives the status to go on with.
int traps_undo_hit(const traps_t *traps, pid_t tid, int status, bool blocks_signal);
