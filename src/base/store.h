// store.h: results of slow work, kept in $TMPDIR/tare-UID for one user's other processes on this machine.
//
// Of several processes that want a result at once, one works and the others wait for it. A file appears whole
// or not at all, and is used only if its checksum fits. The folder is used only if it is the user's own and
// closed to others. Nothing here fails: without the store, each process does the work itself.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

enum { STORE_CAPACITY = 128 << 20 }; // bytes; the results that were used longest ago go first

struct stored {
	uint64_t key;        // of everything that the result depends on
	struct iovec *parts; // where it lies in memory
	int part_count;

	// Private.
	int folder, draft, lock;
	bool sought;
};

// Fills the parts, waiting at most `patience` seconds for another process. Otherwise zeroes them and gives
// false; others then wait for store_put(), or for the entry to be dropped.
bool store_get(struct stored *entry, double patience);
void store_put(struct stored *entry);
void drop_stored(struct stored *entry);
