// Events with any values go from the heap's channel to the profile, and no writer is left waiting.
#include <sys/mman.h>

#include "collect/heap/heaps.h"
#include "recording.h"

static uint64_t take_place(struct input *input)
{
	return take_below(input, 16) ? 4096 * take_below(input, 32) : take_number(input);
}

static void send_event(struct input *input, struct heap_channel *shared)
{
	struct ring_claim claim;
	expect(ring_reserve(ring_at(&shared->events), &claim));
	struct heap_event *event = claim.record;
	*event = (struct heap_event){ .kind = take_below(input, HEAP_UNMAPPED + 2) };
	event->marks = take_below(input, 4);
	event->space = take_below(input, 4);
	event->stack = take_below(input, 3);
	uint64_t *numbers[] = { &event->address, &event->size, &event->distance, &event->old_size };
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		*numbers[i] = take_place(input);
	if (take_below(input, 8) == 1)
		scribble(input, event, sizeof(*event));
	expect(ring_commit(&claim));
	struct heap_stack *stack = &shared->stacks[take_below(input, 2)];
	stack->rip = take_address(input);
	stack->size = take_number(input);
}

static void run(struct input *input)
{
	scoped(recording) struct session session;
	recording_open(&session);
	struct space spaces[2] = { { .pid = NOBODY }, { .pid = NOBODY } };
	for (size_t i = 0; i < COUNT_OF(spaces); i++)
		map_insert(&session.follower.by_id, 1 + i)->pointer = &spaces[i];
	struct heap_channel *shared =
		mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct channel channel;
	expect_success(channel_open(&channel, shared, &session.follower));
	scoped(heaps) struct heaps heaps = { &session, &channel, { session.profile, session.run } };
	do {
		for (uint32_t left = 1 + take_below(input, 64); left && input->size; left--)
			send_event(input, shared);
		uint32_t rings = bell_rings(&shared->progress);
		heaps_read(&heaps);
		expect(bell_rings(&shared->progress) != rings && !ring_used(ring_at(&shared->events)));
		heaps_write(&heaps);
	} while (input->size);
	channel_close(&channel);
	munmap(shared, sizeof(*shared));
}

const struct fuzz_target heap_events_target = { run, .rounds = 150 };
