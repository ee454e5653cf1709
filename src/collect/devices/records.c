#include "collect/devices/records.h"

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

void records_look(struct record_reader *reader)
{
	ring_look(&reader->pieces, ring_at(reader->ring));
}

bool records_are_damaged(const struct record_reader *reader)
{
	return reader->is_malformed || reader->pieces.is_damaged;
}

static bool is_sound_header(struct record_header header)
{
	return header.type && header.type < COUNT_OF(fixed_sizes) &&
	       header.size >= fixed_sizes[header.type] && header.size <= LONGEST_RECORD &&
	       header.size % 8 == 0;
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

// False if the ring has no more for now.
static bool have_pending(struct record_reader *reader, size_t size)
{
	for (; reader->pending_size < size; reader->pending_size += PIECE_SIZE)
		if (!ring_read(&reader->pieces, ring_at(reader->ring),
			       reader->pending + reader->pending_size))
			return false;
	return true;
}

bool records_read(struct record_reader *reader, union record *record)
{
	struct record_header header;
	if (reader->is_malformed || !have_pending(reader, sizeof(header)))
		return false;
	memcpy(&header, reader->pending, sizeof(header));
	reader->is_malformed = !is_sound_header(header);
	if (reader->is_malformed || !have_pending(reader, header.size))
		return false;
	memcpy(record, reader->pending, header.size);
	record->bytes[header.size] = '\0';
	const char *rest = reader->pending + header.size;
	size_t left = reader->pending_size - header.size;
	reader->pending_size = left && *rest ? left : 0; // No type's low byte is zero.
	memmove(reader->pending, rest, reader->pending_size);
	reader->is_malformed = !is_sound_body(record);
	return !reader->is_malformed;
}
