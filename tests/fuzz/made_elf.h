// made_elf.h: an ELF file whose sections are parts of a struct, which it loads at the addresses of their
// offsets.
#pragma once

#include <elf.h>
#include <string.h>

enum { MOST_MADE_SECTIONS = 8 };

// The first member of that struct.
struct made_elf {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Shdr sections[2 + MOST_MADE_SECTIONS];
	char names[256];
};

static inline void made_elf_start(struct made_elf *elf, size_t size)
{
	elf->header = (Elf64_Ehdr){ { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
				    ET_EXEC,
				    EM_X86_64,
				    EV_CURRENT,
				    .e_phoff = offsetof(struct made_elf, segment),
				    .e_shoff = offsetof(struct made_elf, sections),
				    .e_ehsize = sizeof(Elf64_Ehdr),
				    .e_phentsize = sizeof(Elf64_Phdr),
				    .e_phnum = 1,
				    .e_shentsize = sizeof(Elf64_Shdr),
				    .e_shnum = 2,
				    .e_shstrndx = 1 };
	elf->segment = (Elf64_Phdr){ PT_LOAD, PF_R | PF_X, .p_filesz = size, .p_memsz = size };
	elf->sections[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					 .sh_offset = offsetof(struct made_elf, names),
					 .sh_size = sizeof(elf->names) };
}

static inline void made_elf_add(struct made_elf *elf, const char *name, const void *part, size_t size)
{
	size_t number = elf->header.e_shnum++, at = (const char *)part - (const char *)elf,
	       name_at = 24 * number;
	memcpy(elf->names + name_at, name, strlen(name));
	elf->sections[number] =
		(Elf64_Shdr){ name_at, SHT_PROGBITS, .sh_addr = at, .sh_offset = at, .sh_size = size };
}
