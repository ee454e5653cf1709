// code_map.h: the executable memory of one process, as it was at the time of the record that is being read.
#pragma once

#include "follow/follower.h"
#include "unwind/code.h"
#include "unwind/jit_names.h"
#include "unwind/stack_table.h"

// What all code maps share.
struct unwinder {
	struct modules *modules;
	struct codebook book;
	struct stack_table stacks;
	double not_before;       // Unix time: files older than this are not the program's
	bool shows_interpreter;  // its own frames, among those of the code that it runs
	struct map files;        // by path and inode
	struct map present_maps; // by pid
};

struct spoken_language {
	const struct language *language;
	void *state;
};

struct code_map {
	pid_t pid;
	struct unwinder *unwinder;
	spans_t mappings;
	uint32_t inherited_space; // see struct process_moment
	struct jit_names jit;
	VEC(struct spoken_language) languages;
	struct map met; // the modules that the languages have been shown
	bool has_new_generator;
	bool is_told;       // of each new mapping, so that /proc has nothing to add
	uint64_t footprint; // a hash of the sizes of its code
	double maps_read_at, jit_read_at;
};

void code_map_init(struct code_map *map, struct unwinder *unwinder, pid_t pid);
void code_map_add_mapping(struct code_map *map, const struct mapping *mapping);
// Takes in the process's present mappings from /proc.
void code_map_read_mappings(struct code_map *map);
// The same, unless the process has just as much code as when this last did so, a moment ago.
void code_map_refresh(struct code_map *map);
// `time` is that of the fork.
void code_map_inherit(struct code_map *map, const struct code_map *parent, struct follower *follower,
		      double time);
struct code_address code_map_locate(struct code_map *map, uint64_t address);
// The row of the JIT function at the address, or 0. It looks for new names now and then.
int64_t code_map_jit_function(struct code_map *map, uint64_t address);
// The process has executed another program.
void code_map_forget_languages(struct code_map *map);
void drop_code_map(struct code_map *map);

void unwinder_init(struct unwinder *unwinder, struct modules *modules, double not_before);
// A living process as /proc shows it, until unwinder_forget().
struct code_map *unwinder_present_map(struct unwinder *unwinder, pid_t pid);
void unwinder_forget(struct unwinder *unwinder, pid_t pid);
void drop_unwinder(struct unwinder *unwinder);
