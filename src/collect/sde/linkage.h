// linkage.h: the libraries that a program starts with, and what they have to do with libsde.
#pragma once

#include "base/vec.h"
#include "binary/reach.h"

struct linked_module {
	char *path;       // as the dynamic linker will name it
	bool is_libsde;   // by its file name
	bool defines_sde; // it has papi_sde_init
	bool is_ours;     // and it is tare's
	bool imports_sde;
	bool loads_or_runs; // it can call dlopen or exec
};

struct linkage {
	VEC(struct linked_module) modules; // the file itself comes first
	bool is_dynamic;                   // it runs on glibc's dynamic linker
	bool is_library;                   // and not a program
};

// Quick, and starts no process. Only after REACH_LIKELY has linkage_read() more to tell.
enum reach linkage_reach(const char *path, const strings_t *environment, bool skips_distribution);
// Asks the dynamic linker, which runs none of the program's code. What cannot be read is left out.
struct linkage linkage_read(const char *path, const strings_t *environment);
void drop_linkage(struct linkage *linkage);

// What can be told of one file alone. `path` is left NULL.
struct linked_module linkage_examine(const char *path);
// Whether a program has a libsde other than ours linked into it. It takes milliseconds for a large one.
bool linkage_holds_other_copy(const char *path);

#define linkage_any(linkage, property)                                                                       \
	({                                                                                                   \
		bool any_ = false;                                                                           \
		vec_each (module_, &(linkage)->modules)                                                      \
			any_ |= module_->property;                                                           \
		any_;                                                                                        \
	})
