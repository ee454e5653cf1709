// subject.h: tells the exec that starts the program under test from those that a tool makes for itself.
#pragma once

#include <sys/types.h>

#include "validate/supervisor.h"

enum likeness {
	NOT_FOUND,
	SAME_COMMAND,   // its file, with its arguments
	MORE_ARGUMENTS, // its file, with arguments added by the tool
	LOADED_BY_HOST, // the file of a tool that maps the program into its own process, as Valgrind does
};

struct subject {
	enum likeness likeness;
	dev_t device;
	ino_t inode;
	char *const *words; // the program's command
};

struct error *subject_init(struct subject *subject, const char *path, char *const *words);
bool subject_is_started_by(const struct subject *subject, const struct held_call *exec);
// For a tool that never makes that very exec. Fills in `guess` if the call shows how it runs the program.
void subject_guess(const struct subject *subject, const struct held_call *call, struct subject *guess);
