// doorbell.h: turns a bell in shared memory, which a program rings, into a descriptor for an event loop.
//
// Code in a program has no descriptor to write to, and a futex cannot be polled. So a thread waits on it.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "wire/bell.h"

struct doorbell {
	struct bell *bell;
	// It runs on the listening thread, and says whether the loop is to wake. It may be NULL.
	bool (*on_ring)(void *context);
	void *context;

	int wakeup; // readable after a ring, until doorbell_clear()
	bool is_listening;
	// Private.
	pthread_t listener;
	bool is_closing;
};

// After the first three fields are set.
struct error *doorbell_open(struct doorbell *doorbell);
void doorbell_clear(const struct doorbell *doorbell);
// Ends the thread, and wakes all who sleep on the bell.
void doorbell_stop(struct doorbell *doorbell);
// Safe on a zeroed struct.
void doorbell_close(struct doorbell *doorbell);
