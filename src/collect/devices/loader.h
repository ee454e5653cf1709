// loader.h: tells whether an OpenCL loader has a way to load tare's library.
#pragma once

#include <stdbool.h>

#define LOADER_ADVICE "install ocl-icd 2.3 or later"

bool loader_admits_tare(const char *path);
// The one that a program would get here, which the caller frees; or NULL.
char *loader_find(void);
