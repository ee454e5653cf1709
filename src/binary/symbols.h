// symbols.h: reads and finds the named functions of an image.
#pragma once

#include "binary/image.h"

const struct symbols *image_symbols(struct image *image);
// The function that holds the address, or NULL.
const struct symbol *image_symbol_at(struct image *image, uint64_t address);
// The function with this linker name among its names, or NULL. It searches them all.
const struct symbol *image_symbol_named(struct image *image, const char *name);
