#include "binary/symbol_table.h"

#include "binary/elf_file.h"

struct symbol_table elf_symbol_table(Elf *elf, const char *section_name)
{
	Elf_Scn *section = elf_section_named(elf, section_name);
	GElf_Shdr header;
	if (!section || !gelf_getshdr(section, &header))
		return (struct symbol_table){ 0 };
	const Elf_Data *symbols = elf_getdata(section, NULL);
	const Elf_Data *names = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
	if (!symbols || !symbols->d_buf || !names || !names->d_buf || !names->d_size ||
	    ((const char *)names->d_buf)[names->d_size - 1])
		return (struct symbol_table){ 0 };
	return (struct symbol_table){ symbols->d_buf, names->d_buf, symbols->d_size / sizeof(Elf64_Sym),
				      names->d_size };
}

bool symbol_table_find(struct symbol_table table, int type, const char *name, Elf64_Sym *symbol)
{
	for (size_t i = 0; i < table.count; i++) {
		const char *its_name = symbol_table_get(&table, i, symbol);
		if (ELF64_ST_TYPE(symbol->st_info) == type && symbol->st_shndx != SHN_UNDEF &&
		    !strcmp(its_name, name))
			return true;
	}
	return false;
}
