// roles.h: tells waiting in a parallel runtime from work, by what is on the stack. Pure.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum role {
	ROLE_PROGRAM,
	ROLE_SYSTEM,  // the C library and the kernel, which work for whoever called them
	ROLE_COPYING, // the part of them that moves data
	ROLE_RUNTIME, // OpenMP or MPI
	ROLE_WAITING, // the part of those that waits
	ROLE_TARE,
};

// `module` is a base name, and `function` a linker name, or "" if there is none.
enum role role_of(const char *module, const char *function);
// Whether a function holds a spin loop, which is all there is to go by in a stripped runtime. `code` may be
// NULL.
bool code_spins(const uint8_t *code, size_t size);
