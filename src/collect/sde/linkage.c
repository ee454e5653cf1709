#include "collect/sde/linkage.h"

#include <string.h>

#include "base/text.h"
#include "binary/libraries.h"
#include "binary/reach.h"
#include "binary/symbol_table.h"
#include "launch/environment.h"
#include "wire/sde.h"

#define SDE_INIT_SYMBOL "papi_sde_init"

static void note_symbol(struct linked_module *module, const char *name, bool defined)
{
	if (!strcmp(name, SDE_INIT_SYMBOL))
		*(defined ? &module->defines_sde : &module->imports_sde) = true;
	module->is_ours |= defined && !strcmp(name, SDE_OBSERVER_SYMBOL);
}

static void note_symbols(struct linked_module *module, Elf *elf, const char *section)
{
	struct symbol_table table = elf_symbol_table(elf, section);
	for (size_t i = 0; i < table.count; i++) {
		Elf64_Sym symbol;
		const char *name = symbol_table_get(&table, i, &symbol);
		note_symbol(module, name, symbol.st_shndx != SHN_UNDEF);
	}
}

static struct linked_module examine_image(const struct image *image)
{
	struct linked_module module = { .is_libsde = starts_with(image->name, "libsde.so"),
					.loads_or_runs = image_loads_or_runs(image) };
	note_symbols(&module, image->elf, ".dynsym");
	return module;
}

// The static archive's names are in the full table only. Searching its text is quicker than walking it.
static void note_static_copy(struct linked_module *module, const struct image *image)
{
	if (!module->imports_sde && image_section_holds(image, ".strtab", SDE_INIT_SYMBOL))
		note_symbols(module, image->elf, ".symtab");
}

bool linkage_holds_other_copy(const char *path)
{
	scoped(image) struct image *image = NULL;
	scoped(error) struct error *error = image_open(path, &image);
	if (error)
		return false;
	struct linked_module module = { 0 };
	if (image_section_holds(image, ".dynstr", SDE_INIT_SYMBOL))
		note_symbols(&module, image->elf, ".dynsym");
	note_static_copy(&module, image);
	return module.defines_sde && !module.is_ours;
}

enum reach linkage_reach(const char *path, const strings_t *environment, bool skips_distribution)
{
	struct reach_query query = { .library = "libsde.so",
				     .symbol = SDE_INIT_SYMBOL,
				     .library_path = environment_get(environment, "LD_LIBRARY_PATH"),
				     .preload = environment_get(environment, "LD_PRELOAD"),
				     .skips_distribution = skips_distribution };
	return reach_of(path, &query);
}

struct linked_module linkage_examine(const char *path)
{
	scoped(image) struct image *image = NULL;
	scoped(error) struct error *error = image_open(path, &image);
	return error ? (struct linked_module){ 0 } : examine_image(image);
}

// NULL if the file names none.
static char *interpreter_of(const struct image *image)
{
	GElf_Phdr header;
	if (!image_program_header(image, PT_INTERP, &header))
		return NULL;
	const uint8_t *bytes = image_bytes_at(image, header.p_vaddr, header.p_filesz);
	return estrndup(bytes ? (const char *)bytes : "", header.p_filesz);
}

static void add_dependencies(struct linkage *linkage, const char *linker, const char *path,
			     const strings_t *environment)
{
	scoped(strings) strings_t libraries = linked_libraries(linker, path, environment);
	vec_each (library, &libraries)
		vec_push(&linkage->modules, linkage_examine(*library))->path = estrdup(*library);
}

struct linkage linkage_read(const char *path, const strings_t *environment)
{
	struct linkage linkage = { 0 };
	scoped(mem) char *real_path = realpath(path, NULL);
	scoped(image) struct image *image = NULL;
	error_free(real_path ? image_open(real_path, &image) : NULL);
	if (!image)
		return linkage;
	struct linked_module *own = vec_push(&linkage.modules, examine_image(image));
	own->path = estrdup(real_path);
	scoped(mem) char *linker = interpreter_of(image);
	linkage.is_library = !linker && image_needs_libraries(image);
	linkage.is_dynamic =
		linkage.is_library || (linker && starts_with(base_name(linker), "ld-linux-x86-64"));
	note_static_copy(own, image);
	if (linkage.is_dynamic)
		add_dependencies(&linkage, linker ?: SYSTEM_LOADER, real_path, environment);
	return linkage;
}

void drop_linkage(struct linkage *linkage)
{
	vec_each (module, &linkage->modules)
		free(module->path);
	vec_free(&linkage->modules);
}
