// linkage.h: the libraries that a program starts with, and what they have to do with libsde.
#pragma once

#include "base/vec.h"

struct linked_module {
	char *path;       // as the dynamic linker will name it
	bool is_libsde;   // by its file name
	bool defines_sde; // it has papi_sde_init
	bool is_ours;     // and it is tare's
	bool imports_sde;
	bool loads_modules; // it can call dlopen
	bool runs_programs; // it can call exec
};

struct linkage {
	VEC(struct linked_module) modules; // the file itself comes first
	bool is_dynamic;                   // it runs on glibc's dynamic linker
	bool is_library;                   // and not a program
};

// Asks the dynamic linker, which runs none of the program's code. What cannot be read is left out.
struct linkage linkage_read(const char *path, const strings_t *environment);
void drop_linkage(struct linkage *linkage);

// What can be told of one file alone. `path` is left NULL.
struct linked_module linkage_examine(const char *path);

#define linkage_any(linkage, property)                                                                       \
	({                                                                                                   \
		bool any_ = false;                                                                           \
		vec_each (module_, &(linkage)->modules)                                                      \
			any_ |= module_->property;                                                           \
		any_;                                                                                        \
	})
