// symbol_table.h: reads the entries of an ELF symbol table, which may be damaged.
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// Zero-initialised it is empty.
struct symbol_table {
	const uint8_t *symbols; // Elf64_Sym, perhaps unaligned
	const char *names;      // ends in a NUL
	size_t count, names_size;
};

// Of the section with this name. Its `symbols` are NULL if there is none. `elf` may be NULL.
struct symbol_table elf_symbol_table(Elf *elf, const char *section_name);

// Copies an entry below `count`, and gives its name, or "".
static inline const char *symbol_table_get(const struct symbol_table *table, size_t index, Elf64_Sym *symbol)
{
	memcpy(symbol, table->symbols + index * sizeof(*symbol), sizeof(*symbol));
	return symbol->st_name < table->names_size ? table->names + symbol->st_name : "";
}

// Finds the first entry of this type and name that the file defines.
bool symbol_table_find(struct symbol_table table, int type, const char *name, Elf64_Sym *symbol);
