// symbol.h: a named function, and the list that an image keeps of them. symbols.h reads and searches it.
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct symbol {
	uint64_t address;
	uint32_t size;
	uint32_t name_count;
	const char **names; // as the linker spells them, the best first
	const char *file;   // of a static function: its source's base name, if that is known
	bool is_local;
	bool is_unsized;    // the file gives no size, so `size` reaches as far as it might
	bool is_unlisted;   // not among `functions`, so not to be probed
	bool resolver_only; // all that names it is the ifunc that it resolves
	bool has_aliases;   // else several names are of functions that were folded into one
};

typedef VEC(struct symbol) symbol_list_t;

struct symbols {
	symbol_list_t functions; // by address, one for each
	symbol_list_t labels;    // in code, and without a type: see routines.h
	bool stripped;           // only exported names are known
	const char **name_pool;
	char *text_pool;
	strings_t files;
};

// The name to show, or `one | other` for functions that share their code. The caller frees it.
char *symbol_display_name(const struct symbol *symbol);
void symbols_free(struct symbols *symbols);
