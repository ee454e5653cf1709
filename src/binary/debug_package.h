// debug_package.h: the units of a .dwp file, into which `dwp` gathers a program's .dwo files.
//
// libdw reads such a file only from 0.191 on. Here each unit is made a .dwo file again, in memory.
#pragma once

#include <elfutils/libdw.h>

#include "base/map.h"
#include "base/vec.h"
#include "binary/elf_file.h"

// Zero-initialised it has no units.
struct debug_package {
	struct elf_file file;
	struct map units; // those that were asked for, by id
};

// The rest of the skeleton unit with this id. It lives as long as the package and the skeleton do.
bool debug_package_unit(struct debug_package *package, Dwarf_Die *skeleton, uint64_t id, Dwarf_Die *split);
void drop_debug_package(struct debug_package *package);
