// embedded_symbols.h: .gnu_debugdata, where Fedora and its kin keep the local names of a stripped file.
#pragma once

#include "binary/elf_file.h"

// Unpacks the small ELF file in that section. Leaves `file` zeroed if there is none, or it is damaged.
void embedded_symbols_open(Elf *elf, struct elf_file *file);
