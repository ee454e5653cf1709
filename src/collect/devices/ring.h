// ring.h: tare's end of a channel: takes whole, well-formed records out of its ring.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "wire/devices.h"

// A private copy, which the program cannot change between a check and a use. Trailing text ends in a NUL.
union record {
	struct record_header header;
	struct device_record device;
	struct module_record module;
	struct stack_record stack;
	struct method_record method;
	struct command_record command;
	struct timing_record timing;
	char bytes[LONGEST_RECORD + 1];
};

struct device_ring {
	struct device_channel *channel;
	const char *bytes;
	uint64_t head, tail;
	bool damaged; // nothing more is read
};

// Marks how far the next reads go.
void device_ring_look(struct device_ring *ring);
// False when there is no more, and the room has been given back.
bool device_ring_read(struct device_ring *ring, union record *record);
// What follows the fixed part.
const void *record_trailer(const union record *record);
