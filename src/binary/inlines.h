// inlines.h: the inlined calls that lead to an address, by DWARF.
#pragma once

#include "binary/image.h"
#include "binary/source_line.h"

// Start with the first one or two.
struct inline_finder {
	struct image *image;
	bool skips_files;      // which take a unit's whole table of lines to tell
	inlined_calls_t calls; // the last answer, outermost first; its strings live as long as the image
	uint64_t from, until;  // the addresses that have the same answer
	struct map units;      // those that were asked about: their functions
};

// The function whose own code holds the address.
bool inline_finder_function(struct inline_finder *finder, uint64_t address, Dwarf_Die *function);
// Whether the address is in a unit that has been indexed, or in none.
bool inline_finder_has_read(const struct inline_finder *finder, uint64_t address);
void inline_finder_seek(struct inline_finder *finder, uint64_t address);
void drop_inline_finder(struct inline_finder *finder);
