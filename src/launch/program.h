// program.h: finds the program that a command names, and tells beforehand whether tare can profile it.
//
// An error's errno is ENOENT if there is no such program, and another if it cannot be run or profiled.
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct program {
	char *path;       // as the shell would find it
	char *executable; // the ELF file that will run: `path`, or for a script its interpreter
};

struct error *program_find(const char *name, struct program *program);
void drop_program(struct program *program);

// Whether running the file changes the user, the group or the capabilities. A traced process is denied that.
bool program_gains_privileges(const char *path);
// By its real path, which may be NULL.
bool is_java_launcher(const char *executable);
