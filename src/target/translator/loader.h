// loader.h: does the kernel's part of starting a program: maps it and its interpreter, and describes
// them in the auxiliary vector and in /proc.
#pragma once

#include "target/translator/sys.h"

#include <elf.h>

// Whether the file is an x86-64 executable whose interpreter, if it names one, is there too.
bool loader_accepts(int fd);
bool loader_needs_interpreter(int fd);

// Returns the entry point, or 0 if the program could not be mapped. `name` must outlive the program.
uint64_t loader_load(int fd, const char *name, char **arguments, Elf64_auxv_t *auxiliary);
