// loaded.h: what can be read of an ELF file that is gone, from a process that has loaded it.
//
// Section headers and .symtab are never loaded, so only its exported names are known.
#pragma once

#include "binary/image.h"
#include "binary/symbol_table.h"

// `memory` is the process's /proc/PID/mem, and `header` the address of the file's first byte there.
struct error *image_from_process(int memory, uint64_t header, const char *path, struct image **image);

// By the dynamic segment, as the loader finds them. Empty if there are none.
struct symbol_table image_exports(const struct image *image);
// The address and size of a function among them, without reading all the symbols. 0 if there is none.
uint64_t image_export_named(const struct image *image, const char *name, uint64_t *size);
