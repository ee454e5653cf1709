#include "target/sde/module.h"

#include <dlfcn.h>
#include <link.h>

#include "target/sde/hash.h"

// Part of the C++ ABI, but in libc.
int __cxa_atexit(void (*handler)(void *), void *argument, void *module_handle);

static bool holds(const struct dl_phdr_info *info, const void *address)
{
	for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
	     segment++)
		if (segment->p_type == PT_LOAD &&
		    (uintptr_t)address - (info->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
			return true;
	return false;
}

static struct module module_named(const char *name, const void *inside, uintptr_t start)
{
	return (struct module){
		.inside = inside,
		.start = start,
		.name_hash = hash_string(name),
		.is_program = !name[0],
	};
}

static int take_if_holder(struct dl_phdr_info *info, size_t info_size, void *context)
{
	(void)info_size;
	struct module *module = context;
	if (!holds(info, module->inside))
		return 0;
	const ElfW(Phdr) *first = info->dlpi_phdr;
	while (first->p_type != PT_LOAD)
		first++;
	*module = module_named(info->dlpi_name, module->inside, info->dlpi_addr + first->p_vaddr);
	return 1;
}

// Not dladdr: it waits for the lock that dlopen holds while constructors run, and those call libsde.
static struct module search_modules(const void *address)
{
	struct module module = { .inside = address };
	return dl_iterate_phdr(take_if_holder, &module) ? module : (struct module){ 0 };
}

#if __GLIBC_PREREQ(2, 35)
// The glibc that runs this may be older than the one that built it.
// NOLINTNEXTLINE(readability-redundant-declaration)
extern __typeof__(_dl_find_object) _dl_find_object __attribute__((weak));
#endif

static struct module find_module(const void *address)
{
	if (!address)
		return (struct module){ 0 };
#if __GLIBC_PREREQ(2, 35)
	struct dl_find_object found;
	if (_dl_find_object && _dl_find_object((void *)address, &found))
		return (struct module){ 0 };
	if (_dl_find_object)
		return module_named(found.dlfo_link_map->l_name, address, (uintptr_t)found.dlfo_map_start);
#endif
	return search_modules(address);
}

struct permanence {
	const void *address;
	uintptr_t linker;
	bool is_past_program, is_before_linker;
};

// The list starts with the program, unless dlmopen made it, and what dlopen adds follows the dynamic linker.
static int seek_before_linker(struct dl_phdr_info *info, size_t info_size, void *context)
{
	(void)info_size;
	struct permanence *permanence = context;
	permanence->is_past_program |= !info->dlpi_name[0];
	if (!permanence->is_past_program || info->dlpi_addr == permanence->linker)
		return true;
	return permanence->is_before_linker = holds(info, permanence->address);
}

struct module sde_module_of(const void *address)
{
	struct module module = find_module(address);
	struct permanence permanence = { address, _r_debug.r_ldbase };
	if (module.inside && !module.is_program && permanence.linker)
		dl_iterate_phdr(seek_before_linker, &permanence);
	module.is_permanent = module.is_program || permanence.is_before_linker;
	return module;
}

bool sde_module_is_loaded(const struct module *module)
{
	if (!module->inside || module->is_permanent)
		return true;
	struct module now = find_module(module->inside);
	return now.start == module->start && now.name_hash == module->name_hash;
}

struct unload_request {
	const struct module *module;
	void (*handler)(void *start);
};

// dlclose runs the exit handlers filed under the module's __dso_handle. That symbol is hidden, but it
// is a word that holds its own address, and the start-up files put it first in the data. An empty
// circular list looks the same; a handler filed under one of those merely runs at exit.
__attribute__((no_sanitize("address", "thread"))) static void
file_under_handles(void *const *word, size_t count, const struct unload_request *request)
{
	enum { MAX_CANDIDATES = 8 };
	for (unsigned found = 0; count && found < MAX_CANDIDATES; count--, word++)
		if (*word == word) {
			__cxa_atexit(request->handler, (void *)request->module->start, *word);
			found++;
		}
}

static int request_unload_call(struct dl_phdr_info *info, size_t info_size, void *context)
{
	(void)info_size;
	const struct unload_request *request = context;
	if (!holds(info, request->module->inside))
		return 0;
	for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
	     segment++) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		uintptr_t start = (info->dlpi_addr + segment->p_vaddr) & -sizeof(void *);
		file_under_handles((void *const *)start, segment->p_filesz / sizeof(void *), request);
	}
	return 1;
}

void sde_module_on_unload(const struct module *module, void (*handler)(void *start))
{
	struct unload_request request = { module, handler };
	dl_iterate_phdr(request_unload_call, &request);
}
