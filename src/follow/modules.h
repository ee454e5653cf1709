// modules.h: the ELF files that a run has met, each opened once, and their functions' rows in the profile.
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "binary/inlines.h"
#include "binary/symbols.h"
#include "launch/proc.h"
#include "profile/profile.h"

struct module {
	struct image *image;
	struct profile *profile;
	int64_t id;            // its row; use module_id()
	int64_t *function_ids; // by symbol; use module_function_id()
	struct map name_uses;  // by the hash of a linker name, once a static function has a row
	struct map by_name;    // symbols, by name and file, once an inlined function has a row
};

struct modules {
	struct profile *profile;
	struct map by_file;                 // owns them
	struct map last_by_inode, by_place; // for files that have gone since they were mapped
	pthread_mutex_t lock;
};

// The module behind a mapping, read through the process's own view of the file system while it lives.
// NULL if the mapping is not of an ELF file that can still be read. "[vdso]" is a module too. Any thread
// may call it; the rows are for the one that writes the profile.
struct module *modules_find(struct modules *modules, pid_t pid, const struct mapping *mapping);
// Whether it is of no file, or of one that no folder lists.
bool mapping_is_nameless(const struct mapping *mapping);
// A nameless mapping that lies where a neighbour among `all` has its code is a copy of that code. Gives the
// mapping that the loader made there, or else the same one.
struct mapping modules_origin(struct modules *modules, pid_t pid, const struct mappings *all,
			      const struct mapping *code);
void drop_modules(struct modules *modules);

int64_t module_id(struct module *module);
int64_t module_function_id(struct module *module, const struct symbol *symbol);
// That of the function's own code, if it also exists uninlined. All copies share one row in any case.
int64_t module_inlined_function_id(struct module *module, const struct inlined_call *call);
