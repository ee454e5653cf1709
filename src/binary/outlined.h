// outlined.h: the function that a compiler cut a piece out of: an OpenMP region or task, or a cold path.
#pragma once

#include "binary/symbols.h"

// Whether a compiler made up the name for an OpenMP region or task.
bool is_region_name(const char *name);

// The symbol itself if it is no such piece, or if its origin cannot be told. An origin that was inlined away
// has an unlisted symbol with only a name, which lives as long as the image. For the thread that reads the
// DWARF.
const struct symbol *symbol_origin(struct image *image, const struct symbol *symbol);
