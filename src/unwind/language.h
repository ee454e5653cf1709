// language.h: a runtime whose frames the unwind tables do not tell. unwind/NAME/language.c defines
// NAME_language, which registers it.
//
// What it reads of a process is untrusted, and may have changed since the sample unless that `is_held`.
#pragma once

#include "unwind/code.h"

struct code_map;
struct walk;

enum step { GOING, COMPLETE, LOST, DECLINED };

struct language {
	// A pattern (fnmatch, extended) for the base name of the file that generates its code, or NULL. Such
	// code can turn up in a stack before that file does.
	const char *generator;
	// A process's stacks have met a module, loaded at `bias`. NULL unless that holds the runtime.
	void *(*open)(struct code_map *map, struct module *module, uint64_t bias);
	// Pushes the frames that the walk's registers stand for, and makes those the caller's. DECLINED, with
	// nothing changed, if the frame is not its own.
	enum step (*step)(void *state, struct walk *walk, struct code_address place);
	// The walk has ended; [truncated] is still to come. May be NULL.
	void (*finish)(void *state, struct walk *walk);
	void (*close)(void *state);
};

// NULL-terminated.
extern const struct language *const languages[];
