// channel.h: tare's end of the heap's channel (wire/heap.h). It trusts nothing that it reads there.
#pragma once

#include <pthread.h>

#include "base/vec.h"
#include "unwind/sample.h"
#include "wire/heap.h"

struct unwritten_event {
	uint32_t position;
	double since;
};

struct channel {
	struct heap_channel *shared;
	int bell; // readable when a writer has rung
	int64_t lost;

	// Private.
	uint32_t position;
	VEC(struct unwritten_event) unwritten; // whose writers were interrupted, or killed
	VEC(uint8_t) stack;
	pthread_t listener;
	bool is_closing;
};

struct error *channel_open(struct channel *channel, struct heap_channel *shared);
// Safe on a zeroed struct.
void channel_close(struct channel *channel);

// Visits the events that are there, in order.
void channel_read(struct channel *channel, void (*visit)(void *context, const struct heap_event *event),
		  void *context);
// Fills in the thread, as its process knows it, and the registers; and whether it waits for the release.
void channel_find_stack(struct channel *channel, const struct heap_event *event, struct sample *sample);
// Then this gives it the stack, which lasts until the next call.
void channel_copy_stack(struct channel *channel, const struct heap_event *event, struct sample *sample);
// Once for each event that has a stack.
void channel_release_stack(struct channel *channel, const struct heap_event *event);
