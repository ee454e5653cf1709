// libraries.h: where glibc's dynamic loader finds shared libraries.
//
// Nothing else in tare searches for one, but for wire/cupti_search.h, which also runs inside the program.
#pragma once

#include "base/vec.h"
#include "binary/image.h"

#define SYSTEM_LOADER "/lib64/ld-linux-x86-64.so.2"

// The paths of all that a program would start with, as the loader at `loader` names them. That takes a
// process, but runs none of the program's code. Empty for a static program.
strings_t linked_libraries(const char *loader, const char *executable, const strings_t *environment);

bool image_needs_libraries(const struct image *image);
// Adds the names that it needs itself. False if it has no sections to tell by.
bool image_list_libraries(const struct image *image, strings_t *names);

// Whether it lies among the distribution's libraries, and so is hardly the user's own code.
bool is_system_library(const char *path);

// SYSTEM_LOADER's search on behalf of one file, for questions that must not delay a program's start.
// Each list of folders may be NULL.
struct library_search {
	const char *library_path; // LD_LIBRARY_PATH
	char *rpath; // the file's and those of the files that led to it; its libraries inherit it
	char *runpath;
	bool may_guess; // goes on past $LIB and $PLATFORM, which only the loader can fill in
};

// `inherited` is the `rpath` of the file that needs this one, or empty.
struct library_search library_search_from(const struct image *image, const char *inherited,
					  const char *library_path);
void drop_library_search(struct library_search *search);

// These pass over files for other processors. The caller frees the path; NULL if there is none, or only the
// loader can tell.
char *library_find(const struct library_search *search, const char *name);
// What the program would get if it asked for the library itself.
char *library_of_program(const char *executable, const char *name, const char *library_path);
