// buffers.h: one process's live allocations, and their rows in the profile.
#pragma once

#include "collect/devices/ledger.h"

struct buffer {
	uint64_t start, end; // the addresses that name it: a handle is just one
	uint64_t serial;
	int64_t id; // its row; 0 once the run has too many
	char name[96];
	bool is_explained;
	bool is_runtimes;                                // the program has no say in how it is used
	uint64_t transfers[ON_DEVICE], bytes[ON_DEVICE]; // by direction
};

// Start with the first two set.
struct buffers {
	struct ledger *ledger;
	int64_t process;
	void *live; // a tsearch tree
	uint64_t allocated;
};

// Replaces whatever it overlaps.
struct buffer *buffers_allocate(struct buffers *buffers, const struct command_record *allocation,
				double time);
// NULL if no allocation holds the address.
struct buffer *buffers_find(const struct buffers *buffers, uint64_t address);
// Adds what it is for to its name, the first time.
void buffer_explain(const struct buffers *buffers, struct buffer *buffer, const char *use);
void buffers_free(struct buffers *buffers, uint64_t address, double time);
void buffers_write(const struct buffers *buffers);
void drop_buffers(struct buffers *buffers);
