#include "binary/data_symbols.h"

#include "binary/loaded.h"

static uint64_t find(struct symbol_table table, const char *name)
{
	Elf64_Sym symbol;
	return symbol_table_find(table, STT_OBJECT, name, &symbol) ? symbol.st_value : 0;
}

uint64_t image_data_symbol(struct image *image, const char *name)
{
	if (!image_is_intact(image))
		return 0;
	return find(image_exports(image), name) ?: find(elf_symbol_table(image->elf, ".symtab"), name) ?:
		find(elf_symbol_table(image_debug_elf(image), ".symtab"), name);
}
