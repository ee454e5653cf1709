// loader.h: tells whether an OpenCL loader has a way to load tare's library.
#pragma once

#include <stdbool.h>

#define LOADER_ADVICE "install ocl-icd 2.3 or later"

bool loader_runs_layers(const char *path);
bool loader_admits_tare(const char *path);
// Whether the one that the program would get runs no layers, and so can only load tare's library as a driver.
bool program_needs_driver(const char *executable, const char *library_path);
// The one that a program would get here, which the caller frees; or NULL.
char *loader_find(void);
