// heap.h: the agent's part in `tare record --heap`. See wire/heap.h.
#pragma once

#include "target/agent/call.h"

#pragma GCC visibility push(hidden)

#define shared_channel ((struct heap_channel *)agent->channel)
#define own_annex ((struct heap_annex *)agent->annex)

// heap.c
bool heap_before(struct call *call);
void heap_after(struct call *call, uint64_t result);

// heap_blocks.c
bool heap_join(int board_file); // false if a heap profile is wanted, and there is no memory for it
void heap_leave(void);
void heap_start_thread(uint64_t stack_top);
void remember_block(uint64_t address);
// Whether it may have been a sampled one.
bool forget_block(uint64_t address);

// heap_channel.c. These give the ticks for which the thread has waited for tare.
bool heap_is_heard(void);
uint64_t heap_tell(struct heap_event event);
uint64_t heap_tell_with_stack(struct heap_event event, const struct call *call);

#pragma GCC visibility pop
