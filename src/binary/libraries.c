#include "binary/libraries.h"

#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "base/scope.h"
#include "base/text.h"

static bool is_usable(const char *path)
{
	Elf64_Ehdr header;
	scoped(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd >= 0 && read(fd, &header, sizeof(header)) == sizeof(header) &&
	       header.e_machine == EM_X86_64;
}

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

bool image_list_libraries(const struct image *image, strings_t *names)
{
	Elf_Data *entries = section_data(image, ".dynamic"), *strings = section_data(image, ".dynstr");
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(entries, i, &entry); i++)
		if (entry.d_tag == DT_NEEDED)
			vec_push(names, estrdup(string_at(strings, entry.d_un.d_val)));
	return entries && strings;
}

bool is_system_library(const char *path)
{
	return starts_with(path, "/usr/lib") || starts_with(path, "/lib/") || starts_with(path, "/lib64/");
}

static char *expand_origin(const char *list, const char *owner)
{
	const char *slash = strrchr(owner, '/');
	scoped(mem) char *origin = slash ? estrndup(owner, slash - owner) : estrdup(".");
	char *expanded = estrdup(list ?: "");
	for (char *at = expanded; (at = strchr(at, '$'));) {
		size_t token = starts_with(at, "$ORIGIN") ? 7 : starts_with(at, "${ORIGIN}") ? 9 : 0;
		if (!token) {
			at++;
			continue;
		}
		scoped(mem) char *before = expanded;
		expanded = eformat("%.*s%s%s", (int)(at - before), before, origin, at + token);
		at = expanded + (at - before) + strlen(origin);
	}
	return expanded;
}

static char *search_folders(const char *list, const char *name)
{
	scoped(mem) char *folders = list && *list ? estrdup(list) : NULL;
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":;"));) {
		scoped(mem) char *path = eformat("%s/%s", *folder ? folder : ".", name);
		if (is_usable(path))
			return take(path);
	}
	return NULL;
}

// glibc's "ld.so.cache1.1": a header, then entries that hold the offsets of strings.
struct cache {
	char magic[20];
	uint32_t count, unused[6];
	struct {
		uint32_t flags, name, path, unused[3];
	} entries[];
};

static char *search_entries(const struct cache *cache, size_t size, const char *name)
{
	const char *bytes = (const char *)cache;
	size_t length = strlen(name) + 1;
	if (size < sizeof(*cache) || memcmp(cache->magic, "glibc-ld.so.cache1.1", sizeof(cache->magic)) != 0)
		return NULL;
	for (size_t i = 0; i < cache->count && (const char *)&cache->entries[i + 1] <= bytes + size; i++) {
		size_t key = cache->entries[i].name, value = cache->entries[i].path;
		if (key + length > size || value >= size || memcmp(bytes + key, name, length) != 0)
			continue;
		scoped(mem) char *path = estrndup(bytes + value, size - value);
		if (is_usable(path))
			return take(path);
	}
	return NULL;
}

static char *search_cache(const char *name)
{
	scoped(fd) int fd = open("/etc/ld.so.cache", O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status))
		return NULL;
	void *cache = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (cache == MAP_FAILED)
		return NULL;
	char *path = search_entries(cache, status.st_size, name);
	munmap(cache, status.st_size);
	return path;
}

struct library_search library_search_from(const struct image *image, const char *inherited,
					  const char *library_path)
{
	Elf_Data *entries = section_data(image, ".dynamic"), *strings = section_data(image, ".dynstr");
	const char *runpath = dynamic_string(entries, strings, DT_RUNPATH);
	if (runpath)
		return (struct library_search){ library_path, estrdup(inherited),
						expand_origin(runpath, image->path) };
	scoped(mem) char *own = expand_origin(dynamic_string(entries, strings, DT_RPATH), image->path);
	return (struct library_search){ library_path,
					eformat("%s%s%s", own, *own && *inherited ? ":" : "", inherited) };
}

void drop_library_search(struct library_search *search)
{
	free(search->rpath);
	free(search->runpath);
}

char *library_find(const struct library_search *search, const char *name)
{
	if (strchr(name, '/'))
		return estrdup(name);
	// DT_RUNPATH puts every DT_RPATH aside, for this file's own needs.
	const char *lists[] = { search->runpath ? NULL : search->rpath, search->library_path,
				search->runpath };
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		if (lists[i] && strchr(lists[i], '$') && !search->may_guess)
			return NULL;
		char *path = search_folders(lists[i], name);
		if (path)
			return path;
	}
	return search_cache(name) ?: search_folders("/usr/lib/x86_64-linux-gnu:/usr/lib64:/usr/lib", name);
}

char *library_of_program(const char *executable, const char *name, const char *library_path)
{
	// $ORIGIN is the folder of the file itself, not of a link to it.
	scoped(mem) char *path = realpath(executable, NULL);
	scoped(image) struct image *image = NULL;
	error_free(path ? image_open(path, &image) : NULL);
	scoped(library_search) struct library_search search =
		image ? library_search_from(image, "", library_path)
		      : (struct library_search){ library_path };
	return library_find(&search, name);
}

// A line is "\tNAME => PATH (0xADDRESS)" or "\tPATH (0xADDRESS)".
static void add_library(strings_t *libraries, const char *line)
{
	const char *address = strrchr(line, '('), *arrow = strstr(line, " => ");
	const char *path = arrow ? arrow + strlen(" => ") : line + 1;
	if (line[0] == '\t' && address && address > path && strchr(path, '/'))
		vec_push(libraries, estrndup(path, address - 1 - path));
}

// NULL-terminated. The strings are borrowed.
static strings_t tracing_environment(const strings_t *environment)
{
	strings_t variables = { 0 };
	// Unlike --list, this goes on past a missing library.
	vec_push(&variables, "LD_TRACE_LOADED_OBJECTS=1");
	vec_each (variable, environment)
		if (starts_with(*variable, "LD_LIBRARY_PATH=") || starts_with(*variable, "LD_PRELOAD="))
			vec_push(&variables, *variable);
	vec_push(&variables, NULL);
	return variables;
}

strings_t linked_libraries(const char *loader, const char *executable, const strings_t *environment)
{
	strings_t libraries = { 0 };
	// $ORIGIN is the folder of the file itself, not of a link to it.
	scoped(mem) char *path = realpath(executable, NULL);
	int ends[2];
	if (!path || pipe2(ends, O_CLOEXEC))
		return libraries;
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	scoped(vec) strings_t variables = tracing_environment(environment);
	pid_t pid;
	bool started = !posix_spawn(&pid, loader, &actions, NULL, (char *[]){ (char *)loader, path, NULL },
				    variables.items);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	scoped(file) FILE *lines = fdopen(ends[0], "r");
	scoped(mem) char *line = NULL;
	for (size_t capacity = 0; lines && getline(&line, &capacity, lines) > 0;)
		add_library(&libraries, line);
	if (started)
		waitpid(pid, NULL, 0);
	return libraries;
}
