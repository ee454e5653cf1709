#include "binary/variables.h"

#include <ctype.h>
#include <string.h>

#include "binary/demangle.h"
#include "binary/symbol_table.h"

static bool read_table(Elf *elf, const char *section_name, variables_t *variables)
{
	struct symbol_table table = elf_symbol_table(elf, section_name);
	for (size_t i = 0; i < table.count; i++) {
		Elf64_Sym symbol;
		GElf_Shdr home;
		const char *name = symbol_table_get(&table, i, &symbol);
		if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || !symbol.st_size ||
		    !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home) || !(home.sh_flags & SHF_ALLOC))
			continue;
		if (*name)
			vec_push(variables, { symbol.st_value, symbol.st_size, estrdup(name) });
	}
	return table.symbols;
}

// Of several names for one address, the one that programs use comes first.
static int by_address(const void *left, const void *right)
{
	const struct variable *a = left, *b = right;
	return ORDER(a->address, b->address) ?:
	       ORDER(strspn(a->symbol, "_"), strspn(b->symbol, "_")) ?: strcmp(a->symbol, b->symbol);
}

variables_t image_read_variables(struct image *image)
{
	variables_t variables = { 0 };
	if (!read_table(image->elf, ".symtab", &variables) &&
	    !read_table(image_debug_elf(image), ".symtab", &variables))
		read_table(image->elf, ".dynsym", &variables);
	if (!image_is_intact(image))
		drop_variables(&variables);
	vec_sort(&variables, by_address);
	size_t kept = 0;
	vec_each (variable, &variables) {
		if (kept && variables.items[kept - 1].address == variable->address)
			free(variable->symbol);
		else
			variables.items[kept++] = *variable;
	}
	variables.count = kept;
	return variables;
}

static int against_address(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct variable *variable = item;
	return address < variable->address ? -1 : address - variable->address >= variable->size;
}

const struct variable *variable_at(const variables_t *variables, uint64_t address)
{
	return variables->count ? bsearch(&address, variables->items, variables->count,
					  sizeof(struct variable), against_address)
				: NULL;
}

char *variable_name(const struct variable *variable)
{
	char *name = demangle(variable->symbol, DEMANGLE_NAME_ONLY), *dot = strrchr(name, '.');
	if (dot && dot > name && isdigit((unsigned char)dot[1])) // GCC numbers a function's statics.
		*dot = '\0';
	return name;
}

void drop_variables(variables_t *variables)
{
	vec_each (variable, variables)
		free(variable->symbol);
	vec_free(variables);
}
