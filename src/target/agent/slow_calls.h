// slow_calls.h: keeps a call that is among its function's slowest so far, with its callers' part of the
// stack.
#pragma once

#include "wire/slow_calls.h"

// `return_point` is as in struct frame.
__attribute__((visibility("hidden"))) void keep_slow_call(struct slow_place call, uint64_t return_point);
