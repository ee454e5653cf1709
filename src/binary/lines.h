// lines.h: from an address to its source line, by DWARF.
#pragma once

#include "binary/image.h"
#include "binary/source_line.h"

// The compilation unit that holds the address, also where the compiler wrote no .debug_aranges.
bool image_unit_at(struct image *image, uint64_t address, Dwarf_Die *unit);
// For inlined code, the innermost line.
bool image_line_at(struct image *image, uint64_t address, struct source_line *line);
