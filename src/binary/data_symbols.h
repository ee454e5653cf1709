// data_symbols.h: where an image keeps a variable, for reading a runtime's structures from outside.
#pragma once

#include "binary/image.h"

// The file's own address of the variable with this linker name, exported or in a symbol table; 0 if there is
// none. It searches them all.
uint64_t image_data_symbol(struct image *image, const char *name);
