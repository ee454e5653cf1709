#include "binary/reach.h"

#include <string.h>

#include "base/text.h"
#include "binary/libraries.h"
#include "binary/symbol_table.h"

struct pending {
	char *path;
	char *inherited; // the DT_RPATH folders of the files that led to it
};

struct walk {
	const struct reach_query *query;
	enum reach reach;
	strings_t names; // that have been sought
	VEC(struct pending) files;
};

static bool is_among(const char *name, const char *const *names)
{
	while (*names && (**names != *name || strcmp(*names, name) != 0))
		names++;
	return *names;
}

bool image_loads_or_runs(const struct image *image)
{
	static const char *const functions[] = { "dlopen",       "dlmopen", "execl",   "execle",
						 "execlp",       "execv",   "execve",  "execveat",
						 "execvp",       "execvpe", "fexecve", "posix_spawn",
						 "posix_spawnp", "popen",   "system",  NULL };
	struct symbol_table table = elf_symbol_table(image->elf, ".dynsym");
	for (size_t i = 0; i < table.count; i++) {
		Elf64_Sym symbol;
		const char *name = symbol_table_get(&table, i, &symbol);
		if (symbol.st_shndx == SHN_UNDEF && is_among(name, functions))
			return true;
	}
	return elf_section_named(image->elf, ".go.buildinfo"); // Go makes its own system calls.
}

// They need only each other, and load or run nothing of the program's unless it asks.
static bool is_part_of_glibc(const char *name)
{
	static const char *const parts[] = { "libc.so.6",       "libm.so.6",  "libdl.so.2",
					     "libpthread.so.0", "librt.so.1", "ld-linux-x86-64.so.2",
					     "libutil.so.1",    NULL };
	return is_among(name, parts);
}

static void need(struct walk *walk, const char *name, const struct library_search *search)
{
	if (is_part_of_glibc(name))
		return;
	vec_each (sought, &walk->names)
		if (!strcmp(*sought, name))
			return;
	vec_push(&walk->names, estrdup(name));
	const char *library = walk->query->library;
	scoped(mem) char *path =
		library && starts_with(base_name(name), library) ? NULL : library_find(search, name);
	if (!path)
		walk->reach = REACH_LIKELY;
	else if (!walk->query->skips_distribution || !is_system_library(path))
		vec_push(&walk->files, { take(path), estrdup(search->rpath) });
}

static void follow_needs(struct walk *walk, const struct image *image, const char *inherited,
			 const char *preload)
{
	scoped(strings) strings_t names = { 0 };
	if (!image_list_libraries(image, &names)) {
		walk->reach = REACH_LIKELY;
		return;
	}
	scoped(library_search) struct library_search search =
		library_search_from(image, inherited, walk->query->library_path);
	scoped(mem) char *preloads = estrdup(preload ?: "");
	for (char *rest = preloads, *name; (name = strtok_r(rest, ": ", &rest));)
		need(walk, name, &search);
	vec_each (name, &names)
		need(walk, *name, &search);
}

// Once the program is known to load or run other code, only the names of its libraries can change the answer.
static void examine_symbols(struct walk *walk, const struct image *image)
{
	const char *symbol = walk->query->symbol;
	if (walk->reach != REACH_NEVER)
		return;
	if (image_loads_or_runs(image))
		walk->reach = REACH_LATER;
	else if (symbol && image_section_holds(image, ".dynstr", symbol))
		walk->reach = REACH_LIKELY;
}

// Breadth first, as the loader goes: the first file to need a name decides where it is found.
static enum reach walk_libraries(const struct image *program, const struct reach_query *query)
{
	struct walk walk = { .query = query };
	examine_symbols(&walk, program);
	follow_needs(&walk, program, "", query->preload);
	enum reach utmost = query->library ? REACH_LIKELY : REACH_LATER;
	for (size_t i = 0; i < walk.files.count && walk.reach < utmost; i++) {
		struct pending file = walk.files.items[i];
		scoped(image) struct image *image = NULL;
		error_free(image_open(file.path, &image));
		if (!image) {
			walk.reach = REACH_LIKELY;
			break;
		}
		examine_symbols(&walk, image);
		follow_needs(&walk, image, file.inherited, NULL);
	}
	vec_each (file, &walk.files) {
		free(file->path);
		free(file->inherited);
	}
	vec_free(&walk.files);
	drop_strings(&walk.names);
	return walk.reach;
}

bool image_has_system_loader(const struct image *image)
{
	GElf_Phdr header;
	const uint8_t *loader = image_program_header(image, PT_INTERP, &header)
					? image_bytes_at(image, header.p_vaddr, sizeof(SYSTEM_LOADER))
					: NULL;
	return loader && !memcmp(loader, SYSTEM_LOADER, sizeof(SYSTEM_LOADER));
}

enum reach reach_of(const char *executable, const struct reach_query *query)
{
	// $ORIGIN is the folder of the file itself, not of a link to it.
	scoped(mem) char *path = realpath(executable, NULL);
	scoped(image) struct image *image = NULL;
	error_free(path ? image_open(path, &image) : NULL);
	if (!image)
		return REACH_LIKELY;
	GElf_Phdr header;
	if (!image_program_header(image, PT_INTERP, &header)) // A static program has no imports to tell by.
		return image_needs_libraries(image) ? walk_libraries(image, query) : REACH_LATER;
	// Another loader has a cache and default folders of its own.
	if (!image_has_system_loader(image) || !access("/etc/ld.so.preload", F_OK))
		return REACH_LIKELY;
	enum reach reach = walk_libraries(image, query);
	bool holds_copy =
		reach == REACH_NEVER && query->symbol && image_section_holds(image, ".strtab", query->symbol);
	return holds_copy ? REACH_LIKELY : reach;
}
