// region.h: the executable mappings that code has been translated from.
//
// A region is looked up in /proc/self/maps when code in it first runs, and forgotten, with its traces,
// when a system call changes any of it. Callers hold the translation lock.
#pragma once

#include "target/translator/thread.h"

struct region {
	uint64_t start, end;
	uint64_t inode;  // 0 if it comes from no file.
	uint32_t traces; // The newest trace from here, for the code cache.
	uint16_t module;
	bool is_volatile; // It can change without a system call, so its traces check their own bytes.
	bool overhangs;   // An instruction reaches into the next page, so a change there counts too.
};

// NULL if `address` cannot be run. Also NULL, with *full set, if there is no room to keep it.
// A region stays valid until the next call that forgets one.
struct region *region_find(struct thread *thread, uint64_t address, bool *full);

// One region that maps this file, or NULL.
const struct region *region_of_file(uint64_t inode);

// The file has a shared mapping that may be written, so its regions are volatile from now on.
void region_note_alias(uint64_t inode);

// Forgets one region that overlaps the range and gives its `traces`; false if there is none.
bool region_forget_one(uint64_t start, uint64_t end, uint32_t *traces);

void region_forget_all(void);
