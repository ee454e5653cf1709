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

// Where one file's libraries are sought, before and after LD_LIBRARY_PATH.
struct folders {
	const char *before, *after;
};

static Elf_Data *section_data(const struct image *image, const char *name)
{
	Elf_Scn *section = elf_section_named(image->elf, name);
	return section ? elf_getdata(section, NULL) : NULL;
}

// Empty if it is not a whole string.
static const char *string_at(const Elf_Data *strings, size_t offset)
{
	const char *bytes = strings ? strings->d_buf : NULL;
	return bytes && offset < strings->d_size && !bytes[strings->d_size - 1] ? bytes + offset : "";
}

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

static char *find_library(const char *name, const char *library_path, struct folders folders)
{
	if (strchr(name, '/'))
		return estrdup(name);
	const char *lists[] = { folders.before, library_path, folders.after };
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		if (lists[i] && strchr(lists[i], '$')) // $LIB and $PLATFORM are the loader's to fill in.
			return NULL;
		char *path = library_in_folders(lists[i], name);
		if (path)
			return path;
	}
	return library_in_system(name);
}

static void need(struct walk *walk, const char *name, struct folders folders, const char *inherited)
{
	if (is_part_of_glibc(name))
		return;
	vec_each (sought, &walk->names)
		if (!strcmp(*sought, name))
			return;
	vec_push(&walk->names, estrdup(name));
	const char *library = walk->query->library;
	scoped(mem) char *path = library && starts_with(base_name(name), library)
					 ? NULL
					 : find_library(name, walk->query->library_path, folders);
	if (!path)
		walk->reach = REACH_LIKELY;
	else if (!walk->query->skips_distribution ||
		 !(starts_with(path, "/usr/lib") || starts_with(path, "/lib")))
		vec_push(&walk->files, { take(path), estrdup(inherited) });
}

static const char *dynamic_string(Elf_Data *entries, const Elf_Data *strings, int64_t tag)
{
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(entries, i, &entry); i++)
		if (entry.d_tag == tag)
			return string_at(strings, entry.d_un.d_val);
	return NULL;
}

bool image_needs_libraries(const struct image *image)
{
	return dynamic_string(section_data(image, ".dynamic"), NULL, DT_NEEDED);
}

static void follow_needs(struct walk *walk, const struct image *image, const char *inherited,
			 const char *preload)
{
	Elf_Data *entries = section_data(image, ".dynamic"), *strings = section_data(image, ".dynstr");
	if (!entries || !strings) {
		walk->reach = REACH_LIKELY;
		return;
	}
	// DT_RUNPATH puts every DT_RPATH aside, for this file's own needs.
	const char *runpath = dynamic_string(entries, strings, DT_RUNPATH);
	scoped(mem) char *own =
		library_folders_of(runpath ?: dynamic_string(entries, strings, DT_RPATH), image->path);
	scoped(mem) char *chain = runpath || !*own ? estrdup(inherited)
						   : eformat("%s%s%s", own, *inherited ? ":" : "", inherited);
	struct folders folders =
		runpath ? (struct folders){ .after = own } : (struct folders){ .before = chain };

	scoped(mem) char *preloads = estrdup(preload ?: "");
	for (char *rest = preloads, *name; (name = strtok_r(rest, ": ", &rest));)
		need(walk, name, folders, chain);
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(entries, i, &entry); i++)
		if (entry.d_tag == DT_NEEDED)
			need(walk, string_at(strings, entry.d_un.d_val), folders, chain);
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

char *library_of_program(const char *executable, const char *name, const char *library_path)
{
	scoped(mem) char *path = realpath(executable, NULL);
	scoped(image) struct image *image = NULL;
	error_free(path ? image_open(path, &image) : NULL);
	if (!image)
		return find_library(name, library_path, (struct folders){ 0 });
	Elf_Data *entries = section_data(image, ".dynamic"), *strings = section_data(image, ".dynstr");
	const char *runpath = dynamic_string(entries, strings, DT_RUNPATH);
	scoped(mem) char *own =
		library_folders_of(runpath ?: dynamic_string(entries, strings, DT_RPATH), path);
	return find_library(name, library_path,
			    runpath ? (struct folders){ .after = own } : (struct folders){ .before = own });
}
