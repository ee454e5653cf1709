#include "binary/library_search.h"

#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"

static bool is_usable(const char *path)
{
	Elf64_Ehdr header;
	scoped(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd >= 0 && read(fd, &header, sizeof(header)) == sizeof(header) &&
	       header.e_machine == EM_X86_64;
}

char *library_folders_of(const char *list, const char *owner)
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

char *library_in_folders(const char *list, const char *name)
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

char *library_in_system(const char *name)
{
	return search_cache(name)
		       ?: library_in_folders("/usr/lib/x86_64-linux-gnu:/usr/lib64:/usr/lib", name);
}
