// pending.h: keeps the latest calls until the records of their work arrive, by CUPTI's correlation id.
//
// Threads: any.
#pragma once

#include "target/device/channel.h"

struct host_call {
	struct command_record command; // with all that the call alone can tell
	uint64_t to, from;             // of a copy, if known
};

void pending_keep(uint32_t correlation, const struct host_call *call);
// All zero if the call is unknown, or too long ago. Its time on the host is given out only once.
struct host_call pending_find(uint32_t correlation);
// COMMAND_KINDS if the call is unknown.
enum command_kind pending_find_kind(uint32_t correlation);
