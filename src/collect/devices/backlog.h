// backlog.h: commands that wait for their times, or for their turn. Pure.
//
// OpenCL's commands come in the order of their calls, and their times later, on the device's clock. CUDA's
// come whole but out of order. Both leave here whole, in order, and on tare's clock.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "wire/devices.h"

// Beyond this, the oldest command leaves as it is.
enum { LONGEST_BACKLOG = 1 << 17 };

// Zero-initialised it is empty.
struct command_backlog {
	struct command_record *commands; // a ring, by number
	uint32_t capacity;
	uint32_t taken, added;
	struct map clock_offsets; // by device
};

void command_backlog_add(struct command_backlog *backlog, const struct command_record *command);
// False if the command has left already.
bool command_backlog_time(struct command_backlog *backlog, const struct timing_record *timing);
// Puts them in the order of their calls. Their numbers change, so no timing may follow.
void command_backlog_sort(struct command_backlog *backlog);
// Takes the oldest if it is whole and was over by `horizon`, or if it has to go; else gives NULL.
// It stays valid until the next add, and its header has its number.
const struct command_record *command_backlog_take(struct command_backlog *backlog, uint64_t horizon);
void drop_command_backlog(struct command_backlog *backlog);

// A horizon that lets everything go, whole or not.
#define NOTHING_MORE_COMES UINT64_MAX
