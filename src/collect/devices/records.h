// records.h: tare's end of a channel: takes whole, well-formed records out of its ring.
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

struct record_reader {
	device_ring_t *ring;
	struct ring_reader pieces;
	bool is_malformed; // nothing more is read
	size_t pending_size;
	char pending[LONGEST_RECORD + PIECE_SIZE]; // taken from the ring, and in no record yet
};

// Marks how far the next reads go.
void records_look(struct record_reader *reader);
// False when there is no more, and the room has been given back.
bool records_read(struct record_reader *reader, union record *record);
bool records_are_damaged(const struct record_reader *reader);
// What follows the fixed part.
const void *record_trailer(const union record *record);
