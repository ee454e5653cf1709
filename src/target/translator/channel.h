// channel.h: the translator's end of the memory that it shares with the collector. See wire/cache_channel.h.
//
// Every wait here ends if the collector dies.
#pragma once

#include "target/shared_file.h"
#include "wire/cache_channel.h"

extern struct shared_file channel_file;
extern struct cache_channel *channel;
extern struct cache_options options;

// Maps the channel, if it is there. `mark` is the own_call_mark of the translator before, or 0 in the first.
bool channel_connect(const char *offer, uint64_t mark);

// Maps the start of an image's place in the channel's file, or gives NULL.
void *channel_map_place(uint32_t place, size_t bytes);

uint32_t channel_new_thread(void);
uint32_t channel_new_process(void);

// Waits while the collector has too many chunks to simulate.
void channel_lend_core_while_behind(void);
void channel_submit(uint32_t chunk);

// Waits until the collector has applied the request to all that has been submitted.
void channel_request(enum cache_request_kind kind, const char name[CACHE_NAME_BYTES]);

// Waits until the collector has opened the file of the module with this key.
void channel_have_opened(uint64_t key);
