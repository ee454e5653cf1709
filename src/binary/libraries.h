// libraries.h: where glibc's dynamic loader finds shared libraries. Nothing else in tare searches for one.
#pragma once

#include "base/vec.h"

#define SYSTEM_LOADER "/lib64/ld-linux-x86-64.so.2"

// The paths of all that a program would start with, as the loader at `loader` names them. That takes a
// process, but runs none of the program's code. Empty for a static program.
strings_t linked_libraries(const char *loader, const char *executable, const strings_t *environment);

// The steps of SYSTEM_LOADER's search for one name, for questions that must not delay a program's start.
// Files for other processors are passed over. The caller frees a path; NULL means that there is none.

// The list of folders, which may be NULL, with $ORIGIN replaced by the folder of the file at `owner`.
char *library_folders_of(const char *list, const char *owner);
// `list` is like LD_LIBRARY_PATH, and may be NULL.
char *library_in_folders(const char *list, const char *name);
// In the loader's cache, and then in its default folders.
char *library_in_system(const char *name);
