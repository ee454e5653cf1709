#include "collect/devices/ring.h"

#include <string.h>

#include "base/memory.h"

static const size_t fixed_sizes[] = {
	[RECORD_NAME] = sizeof(struct record_header),    [RECORD_NOTICE] = sizeof(struct record_header),
	[RECORD_DEVICE] = sizeof(struct device_record),  [RECORD_MODULE] = sizeof(struct module_record),
	[RECORD_STACK] = sizeof(struct stack_record),    [RECORD_COMMAND] = sizeof(struct command_record),
	[RECORD_TIMING] = sizeof(struct timing_record),  [RECORD_METHOD] = sizeof(struct method_record),
	[RECORD_STARTED] = sizeof(struct record_header),
};

const void *record_trailer(const union record *record)
{
	return record->bytes + fixed_sizes[record->header.type];
}

void device_ring_look(struct device_ring *ring)
{
	ring->head = atomic_load_explicit(&ring->channel->head, memory_order_acquire);
	ring->damaged |= ring->head - ring->tail > DEVICE_RING_SIZE;
}

static void copy_out(const struct device_ring *ring, void *to, size_t size)
{
	size_t room = CHUNK_SIZE - ring->tail % CHUNK_SIZE;
	memcpy(to, ring->bytes + device_ring_place(ring->channel, ring->tail), size < room ? size : room);
	if (size > room)
		memcpy((char *)to + room, ring->bytes + device_ring_place(ring->channel, ring->tail + room),
		       size - room);
}

static bool is_sound_header(struct record_header header, uint64_t available)
{
	return header.type && header.type < COUNT_OF(fixed_sizes) &&
	       header.size >= fixed_sizes[header.type] && header.size <= LONGEST_RECORD &&
	       header.size <= available && header.size % 8 == 0;
}

static bool is_sound_body(const union record *record)
{
	const struct command_record *command = &record->command;
	if (record->header.type == RECORD_STACK)
		return record->stack.depth <= DEEPEST_STACK &&
		       record->header.size >= sizeof(record->stack) + record->stack.depth * sizeof(uint64_t);
	if (record->header.type != RECORD_COMMAND)
		return true;
	unsigned details = command->kind == COMMAND_TRANSFER ? DIRECTIONS
			   : command->kind == COMMAND_BUILD  ? BUILD_STAGES
							     : 1;
	return command->kind < COMMAND_KINDS && command->detail < details;
}

static bool take_record(struct device_ring *ring, union record *record)
{
	struct record_header header;
	copy_out(ring, &header, sizeof(header));
	if (!is_sound_header(header, ring->head - ring->tail))
		return false;
	copy_out(ring, record, header.size);
	record->header = header;
	record->bytes[header.size] = '\0';
	ring->tail += header.size;
	return is_sound_body(record);
}

bool device_ring_read(struct device_ring *ring, union record *record)
{
	if (!ring->damaged && ring->tail != ring->head) {
		if (take_record(ring, record))
			return true;
		ring->damaged = true;
	}
	atomic_store_explicit(&ring->channel->tail, ring->tail, memory_order_release);
	return false;
}
