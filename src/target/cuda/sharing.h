// sharing.h: CUPTI serves one client, and the program comes first. torch.profiler, for one, claims it long
// after CUDA has started.
#pragma once

#include <stdbool.h>

// Whether the program may be using the libcupti that it has loaded, in ways that tare would not hear of.
bool sharing_is_unsafe(void);
// Has `let_go` called before any call by which the program could claim the library. False if it cannot.
bool sharing_watch(void *library, void (*let_go)(void));
