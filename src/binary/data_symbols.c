#include "binary/data_symbols.h"

#include <string.h>

#include "binary/loaded.h"

static uint64_t find(struct exports table, const char *name)
{
	for (size_t i = 0; i < table.count; i++) {
		Elf64_Sym symbol;
		memcpy(&symbol, table.symbols + i * sizeof(symbol), sizeof(symbol));
		if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF &&
		    symbol.st_name < table.names_size && !strcmp(table.names + symbol.st_name, name))
			return symbol.st_value;
	}
	return 0;
}

static struct exports full_table(Elf *elf)
{
	Elf_Scn *table = elf_section_named(elf, ".symtab"), *text = elf_section_named(elf, ".strtab");
	const Elf_Data *symbols = table ? elf_rawdata(table, NULL) : NULL;
	const Elf_Data *names = text ? elf_rawdata(text, NULL) : NULL;
	if (!symbols || !symbols->d_buf || !names || !names->d_buf || !names->d_size ||
	    ((const char *)names->d_buf)[names->d_size - 1])
		return (struct exports){ 0 };
	return (struct exports){ symbols->d_buf, names->d_buf, symbols->d_size / sizeof(Elf64_Sym),
				 names->d_size };
}

uint64_t image_data_symbol(struct image *image, const char *name)
{
	if (!image_is_intact(image))
		return 0;
	return find(image_exports(image), name) ?: find(full_table(image->elf), name) ?:
		find(full_table(image_debug_elf(image)), name);
}
