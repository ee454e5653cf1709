// operation.h: one thing that a process has asked of a device.
#pragma once

#include <stdbool.h>

#include "wire/devices.h"

// Times are seconds, and NAN where unknown. A log gives only the order, with no times at all.
struct operation {
	enum command_kind kind;
	enum direction direction;
	unsigned flags;   // enum command_flag
	const char *name; // of the kernel, program or call. Equal names are one pointer, which outlives the
			  // advisor.
	uint64_t device, queue;
	double called, returned, start, end;
	double dispatch_s; // from the call to the start, while the queue had nothing else to do
	uint64_t work_items;
	uint64_t program;
	uint64_t buffer, offset, bytes; // `buffer` is never reused; 0 if unknown
	const char *buffer_name;
	struct fingerprint contents;
};

static inline bool runs_on_device(const struct operation *operation)
{
	return operation->kind == COMMAND_KERNEL || operation->kind == COMMAND_TRANSFER;
}
