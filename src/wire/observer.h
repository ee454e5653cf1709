// observer.h: a function in the program that the agent calls around each timed call.
//
// It runs on the calling thread and its stack, with all registers saved, vector ones too; it must keep errno.
// Probed functions that it calls are counted but not timed, so it is never entered twice on one thread.
// `frame` is the same for both calls of a pair. A call that a longjmp or a throw leaves has no second one.
#pragma once

#include <stdint.h>

enum observed { OBSERVED_ENTRY, OBSERVED_EXIT };

// `slot` names the function within the process. `weight` is the number of calls that this one stands for.
typedef void call_observer(enum observed moment, uint32_t slot, uintptr_t frame, uint32_t weight);
