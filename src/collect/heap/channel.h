// channel.h: tare's end of the heap's channel (wire/heap.h). It trusts nothing that it reads there.
#pragma once

#include "base/doorbell.h"
#include "collect/heap/inspector.h"
#include "unwind/sample.h"
#include "wire/heap.h"

struct channel {
	struct heap_channel *shared;
	struct doorbell doorbell; // rings when a writer wants room

	// Private.
	struct ring_reader reader;
	struct inspector inspector;                  // on the doorbell's thread
	struct inspection *inspections[HEAP_STACKS]; // on their way from it
	uint32_t ended_owners[HEAP_STACKS];
	bool has_orphans;
};

struct error *channel_open(struct channel *channel, struct heap_channel *shared, struct follower *follower);
// Safe on a zeroed struct.
void channel_close(struct channel *channel);

// Visits the events that are there, in order.
void channel_read(struct channel *channel, void (*visit)(void *context, const struct heap_event *event),
		  void *context);
// Gives the sample of an event that has a stack, and what else was read for it, or NULL. The sample needs
// both that and the stack.
struct inspection *channel_take_sample(struct channel *channel, const struct heap_event *event,
				       struct sample *sample);
// Once for each such event.
void channel_release_stack(struct channel *channel, const struct heap_event *event);
// Has the next reading release the stacks that killed threads had taken.
void channel_find_orphans(struct channel *channel);
