// libraries.h: the shared libraries that a program would start with.
#pragma once

#include "base/vec.h"

// Their real paths, as the system's loader finds them. None of the program's code runs. Empty for a static
// one.
strings_t linked_libraries(const char *executable);
