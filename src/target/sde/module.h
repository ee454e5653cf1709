// module.h: notices that the shared library behind a variable or function has been unloaded.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// All zeros stands for no module: the heap, a stack, generated code.
struct module {
	const void *inside; // some address in it
	uintptr_t start;
	uint64_t name_hash;
	bool is_program;
	bool is_permanent; // it is known to have been loaded with the program
};

struct module sde_module_of(const void *address);

// False if the module is gone or another has taken its place. With glibc 2.35 or later this takes no
// lock and is async-signal-safe.
bool sde_module_is_loaded(const struct module *module);

// Has `handler` called with the module's start when dlclose or exit finalises the module, just before
// the destructors of its C++ objects. It may be called more than once. Takes the dynamic linker's lock.
void sde_module_on_unload(const struct module *module, void (*handler)(void *start));
