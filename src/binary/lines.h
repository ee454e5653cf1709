// lines.h: from an address to its source line, by DWARF.
#pragma once

#include "binary/image.h"

struct source_line {
	const char *file;      // lives as long as the image
	const char *directory; // what a relative `file` starts from, or NULL
	int line;
};

// The compilation unit that holds the address, also where the compiler wrote no .debug_aranges.
bool image_unit_at(struct image *image, uint64_t address, Dwarf_Die *unit);
// For inlined code, the innermost line.
bool image_line_at(struct image *image, uint64_t address, struct source_line *line);
// The line's file as one path. The caller frees it.
char *source_line_path(const struct source_line *line);

void unit_index_free(struct unit_index *index);
