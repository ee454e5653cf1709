// mentions.h: what a command is likely to run, judged by its words and those of the scripts that they name.
//
// It is a hint, for sources that must prepare for a program before a script starts it. It takes about a
// millisecond at most, and passes over the system's own programs.
#pragma once

#include "base/vec.h"
#include "launch/program.h"

struct mentions {
	strings_t binaries; // programs and libraries, other than the one that is started
	bool has_java;
};

struct mentions mentions_read(const struct program *program, char *const *command);
void drop_mentions(struct mentions *mentions);
