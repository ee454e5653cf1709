// channel.h: tare's end of the file in which libsde publishes. See wire/sde.h.
//
// The program can overwrite a window at any time: read each field once, and go through these functions
// for anything that an offset or index leads to.
#pragma once

#include "base/shared_memory.h"
#include "base/vec.h"
#include "wire/sde.h"

struct sde_channel {
	struct shared_memory memory;
	struct sde_session *session;
	uint32_t window_limit, windows_seen;
	VEC(uint32_t) unready; // claimed, but not yet signed by their processes
};

struct sde_mapping {
	const struct sde_window *window;
	uint32_t index;
};

struct error *sde_channel_create(struct sde_channel *channel);
// Safe on a zeroed struct.
void drop_sde_channel(struct sde_channel *channel);

// The value of SDE_SESSION_VARIABLE that leads to the file by this path or descriptor. The caller frees it.
char *sde_channel_offer(const struct sde_channel *channel, const char *place, bool observed);

// Maps the next window that a process has taken. False if there is none for now.
bool sde_channel_accept(struct sde_channel *channel, struct sde_mapping *mapping);
// Unmaps the window and gives its memory back.
void sde_channel_release(struct sde_channel *channel, struct sde_mapping mapping);

uint32_t sde_entry_count(const struct sde_window *window);
// NULL if the offset is 0 or the bytes are not all in the heap.
const void *sde_heap_at(const struct sde_window *window, uint32_t offset, uint64_t size);
// A copy, or NULL. The caller frees it.
char *sde_heap_string(const struct sde_window *window, uint32_t offset);
