// opener.h: a thread that opens each file of code before the program runs any of it.
//
// The program waits meanwhile, since it may delete or overwrite the file the moment that it goes on.
#pragma once

#include "follow/modules.h"
#include "wire/cache_channel.h"

struct opened_module {
	struct module *module; // NULL if it is no ELF file, or cannot be read.
	uint64_t bias;
	char *path; // NULL if the code comes from no file.
};

// Zeroed but for modules.profile, it is ready.
struct opener {
	struct modules modules;
	struct cache_channel *channel; // While the thread runs.
	int channel_fd;
	pthread_t thread;
	_Atomic bool stopping;
	pthread_mutex_t lock;
	struct map opened; // By cache_module_key().
};

struct error *opener_start(struct opener *opener, struct cache_channel *channel, int channel_fd);
void opener_stop(struct opener *opener);

// What the thread does for each request.
void opener_open(struct opener *opener, uint64_t key, struct cache_module shared);

// Gives the answer once. The caller frees its path.
struct opened_module opener_take(struct opener *opener, uint32_t image, uint16_t module);

void drop_opener(struct opener *opener);
