// space.h: the executable memory of one process, as it was at the time of the record that is being read.
#pragma once

#include "collect/samples/code.h"
#include "collect/samples/jit_names.h"

// What all spaces share. Start with the first two fields.
struct atlas {
	struct modules *modules;
	struct codebook book;
	struct map files; // by path and inode
};

struct address_space {
	pid_t pid;
	struct atlas *atlas;
	spans_t mappings;
	struct jit_names jit;
	bool is_told; // of each new mapping, so that /proc has nothing to add
	double maps_read_at, jit_read_at;
};

struct location {
	bool is_mapped;
	struct code *code; // NULL for code that is not from an ELF file
	uint64_t address;  // in that file
};

void space_init(struct address_space *space, struct atlas *atlas, pid_t pid, double not_before);
void space_add_mapping(struct address_space *space, const struct mapping *mapping);
// Takes in the process's present mappings from /proc.
void space_read_mappings(struct address_space *space);
void space_inherit(struct address_space *space, const struct address_space *parent);
struct location space_locate(struct address_space *space, uint64_t address);
// The row of the JIT function at the address, or 0. It looks for new names now and then.
int64_t space_jit_function(struct address_space *space, uint64_t address);
void drop_space(struct address_space *space);
void drop_atlas(struct atlas *atlas);
