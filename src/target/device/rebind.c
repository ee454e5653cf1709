#include "target/device/rebind.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/user.h>

struct protection {
	uintptr_t address;
	int flags;
};

static int find_protection(struct dl_phdr_info *info, size_t size, void *context)
{
	struct protection *protection = context;
	uintptr_t address = protection->address - info->dlpi_addr;
	for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++) {
		uintptr_t end = part->p_vaddr + part->p_memsz;
		if (part->p_type == PT_LOAD && address >= part->p_vaddr && address < end &&
		    !(part->p_flags & PF_W))
			protection->flags = PROT_READ | (part->p_flags & PF_X ? PROT_EXEC : 0);
		if (part->p_type == PT_GNU_RELRO && address >= (part->p_vaddr & -PAGE_SIZE) &&
		    address < (end & -PAGE_SIZE))
			protection->flags = PROT_READ;
	}
	return protection->flags;
}

bool overwrite(void *word, const void *value)
{
	struct protection protection = { (uintptr_t)word };
	void *page = (void *)(protection.address & -PAGE_SIZE);
	bool is_protected = dl_iterate_phdr(find_protection, &protection);
	if (is_protected && mprotect(page, PAGE_SIZE, protection.flags | PROT_WRITE))
		return false;
	__atomic_store_n((const void **)word, value, __ATOMIC_RELEASE);
	if (is_protected)
		mprotect(page, PAGE_SIZE, protection.flags);
	return true;
}

static uintptr_t dynamic_value(const struct link_map *module, long tag)
{
	for (const ElfW(Dyn) *entry = module->l_ld; entry->d_tag; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

// The dynamic linker has relocated these entries, unless they are read-only.
static const void *dynamic_table(const struct link_map *module, long tag)
{
	uintptr_t address = dynamic_value(module, tag);
	return (const void *)(address < module->l_addr ? address + module->l_addr : address);
}

static void visit_module(const struct link_map *module, import_visitor *visit, void *context)
{
	static const long tables[][2] = { { DT_RELA, DT_RELASZ }, { DT_JMPREL, DT_PLTRELSZ } };
	const char *names = dynamic_table(module, DT_STRTAB);
	const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
	for (const ElfW(Dyn) *entry = module->l_ld; entry->d_tag; entry++)
		if (entry->d_tag == DT_NEEDED)
			visit(context, names + entry->d_un.d_val, NULL);
	for (size_t i = 0; i < sizeof(tables) / sizeof(*tables); i++) {
		const ElfW(Rela) *relocation = dynamic_table(module, tables[i][0]);
		for (size_t left = dynamic_value(module, tables[i][1]) / sizeof(*relocation); left--;
		     relocation++) {
			const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocation->r_info)];
			if (symbol != symbols && symbol->st_shndx == SHN_UNDEF && !relocation->r_addend)
				visit(context, names + symbol->st_name,
				      (void *)(module->l_addr + relocation->r_offset));
		}
	}
}

struct paths {
	char **items;
	size_t count;
};

static int add_path(struct dl_phdr_info *info, size_t size, void *context)
{
	struct paths *paths = context;
	char **items = realloc(paths->items, (paths->count + 1) * sizeof(*items));
	if (items)
		(paths->items = items)[paths->count++] = strdup(info->dlpi_name);
	return !items;
}

void imports_each(import_visitor *visit, void *context)
{
	struct paths paths = { 0 };
	dl_iterate_phdr(add_path, &paths);
	for (char **path = paths.items; path < paths.items + paths.count; free(*path++)) {
		// Opening it waits for a thread that is still relocating it, and keeps it loaded.
		void *handle = *path ? dlopen(**path ? *path : NULL, RTLD_LAZY | RTLD_NOLOAD) : NULL;
		struct link_map *module;
		if (!handle)
			continue;
		if (!dlinfo(handle, RTLD_DI_LINKMAP, &module) && module->l_ld && module->l_ld != _DYNAMIC)
			visit_module(module, visit, context);
		dlclose(handle);
	}
	free(paths.items);
}

bool export_redirect(const void *function, const void *other)
{
	Dl_info info;
	ElfW(Sym) *symbol = NULL;
	return dladdr1(function, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
	       overwrite(&symbol->st_value, (const char *)other - ((uintptr_t)function - symbol->st_value));
}
