// loader.h: finds the OpenCL loader that a program would get, and one that runs layers. NVIDIA's does not.
#pragma once

#include <stdbool.h>

#include "base/vec.h"

#define OPENCL_LOADER "libOpenCL.so.1"

bool loader_runs_layers(const char *path);
// Searches as the dynamic linker would, given this LD_LIBRARY_PATH, which may be NULL. With `with_layers`, it
// passes over loaders that have none. The caller frees the path; NULL if there is none.
char *loader_find(const char *library_path, bool with_layers);
// If the executable links the loader and names folders that come before LD_LIBRARY_PATH, the one there; else
// NULL.
char *loader_in_rpath(const char *executable);
