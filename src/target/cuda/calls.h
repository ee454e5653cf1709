// calls.h: the host's side of CUDA work, from CUPTI's callbacks on the calling thread.
//
// Waits and module loads are reported at once. Other calls are kept until the records of their work arrive.
#pragma once

#include "target/cuda/cupti.h"

struct host_call {
	struct command_record command; // with all that the call alone can tell
	uint64_t to, from;             // of a copy, if known
};

void calls_observe(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *details);
void calls_enable(CUpti_SubscriberHandle subscriber);
// All zero if the call is unknown, or too long ago. Its time on the host is given out only once.
struct host_call calls_find(uint32_t correlation);
// COMMAND_KINDS if the call is unknown.
enum command_kind calls_find_kind(uint32_t correlation);
