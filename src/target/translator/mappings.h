// mappings.h: reads the list of this process's mappings, in the order of their addresses.
#pragma once

#include "target/translator/sys.h"

struct mapping {
	uint64_t start, end, file_offset, inode;
	const char *permissions, *path; // They last until the next one is read.
};

struct mappings {
	long fd, filled, taken;
	char block[PAGE_BYTES], line[PAGE_BYTES + 128];
};

// False without /proc, or with no descriptor to spare.
bool mappings_open(struct mappings *list);
bool mappings_next(struct mappings *list, struct mapping *mapping);
void mappings_close(struct mappings *list);
