// opener.h: a thread that opens each file of code before the program runs any of it.
//
// The program waits meanwhile, since it may delete or overwrite the file the moment that it goes on.
#pragma once

#include "binary/variables.h"
#include "follow/modules.h"
#include "simulate/model.h"

// An address as its file has it. Generated code has no module.
struct module_address {
	struct module *module;
	uint64_t address;
};

struct opened_module {
	struct module *module; // NULL if it is no ELF file, or cannot be read.
	uint64_t bias;
	char *path;                   // NULL if the code comes from no file.
	const variables_t *variables; // Only with model.data.
};

// Zeroed but for modules.profile, it is ready.
struct opener {
	struct modules modules;
	const struct model *model;
	_Atomic bool *matched_toggles; // For each of the model's: whether it has named a function.
	_Atomic bool lost_marks;
	struct map variables;          // By module.
	struct cache_channel *channel; // While the thread runs.
	int channel_fd;
	pthread_t thread;
	_Atomic bool stopping;
	pthread_mutex_t lock;
	struct map opened; // By cache_module_key().
};

struct error *opener_start(struct opener *opener, const struct model *model, struct cache_channel *channel,
			   int channel_fd);
void opener_stop(struct opener *opener);

// What the thread does for each request.
void opener_open(struct opener *opener, uint64_t key, struct cache_module shared);

// For any thread. The path lasts until the answer is forgotten.
struct opened_module opener_find(struct opener *opener, uint64_t key);
void opener_forget(struct opener *opener, uint64_t key);

void drop_opener(struct opener *opener);
