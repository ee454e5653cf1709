// libraries.h: the shared libraries that a program would start with.
#pragma once

#include "base/vec.h"

#define SYSTEM_LOADER "/lib64/ld-linux-x86-64.so.2"

// Their paths, as glibc's dynamic loader at `loader` names them. It runs none of the program's code. Empty
// for a static program.
strings_t linked_libraries(const char *loader, const char *executable, const strings_t *environment);
