// routines.h: the name of the code at an address, also in assembly that gives its symbols no type or size.
//
// Probes go by image_symbol_at() instead, since a mere label may be of data. For one thread.
#pragma once

#include "binary/frame_table.h"
#include "binary/symbols.h"

// A function or a label, with the extent of its code. NULL if the address is in neither, whatever lies before
// it.
const struct symbol *image_routine_at(struct image *image, uint64_t address, struct address_range *extent);
