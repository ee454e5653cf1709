#include "collect/devices/loader.h"

#include <elf.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "binary/image.h"

enum { LARGEST_FILE = 64 << 20 };

bool loader_runs_layers(const char *path)
{
	static const char variable[] = "OPENCL_LAYERS";
	scoped(mem) char *bytes = NULL;
	size_t size = 0;
	scoped(error) struct error *error = file_read(path, LARGEST_FILE, &bytes, &size);
	return !error && memmem(bytes, size, variable, sizeof(variable));
}

static bool is_usable(const char *path, bool with_layers)
{
	Elf64_Ehdr header;
	scoped(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, &header, sizeof(header)) == sizeof(header) &&
	       header.e_machine == EM_X86_64 && (!with_layers || loader_runs_layers(path));
}

// `origin` is what $ORIGIN stands for.
static char *search_folders(const char *list, const char *origin, bool with_layers)
{
	scoped(mem) char *folders = estrdup(list ? list : "");
	for (char *rest = folders, *folder; (folder = strtok_r(rest, ":", &rest));) {
		size_t prefix = starts_with(folder, "$ORIGIN") ? 7 : starts_with(folder, "${ORIGIN}") ? 9 : 0;
		scoped(mem) char *path =
			eformat("%s%s/" OPENCL_LOADER, prefix ? origin : "", folder + prefix);
		if (is_usable(path, with_layers))
			return realpath(path, NULL);
	}
	return NULL;
}

// The cache's format is glibc's "ld.so.cache1.1": a header, then entries that point at strings.
static char *search_cache(bool with_layers)
{
	struct cache {
		char magic[20];
		uint32_t count, unused[6];
		struct {
			uint32_t flags, name, path, unused[3];
		} entries[];
	};
	scoped(mem) char *bytes = NULL;
	size_t size = 0;
	scoped(error) struct error *error = file_read("/etc/ld.so.cache", LARGEST_FILE, &bytes, &size);
	if (error || size < sizeof(struct cache) || !starts_with(bytes, "glibc-ld.so.cache1.1"))
		return NULL;
	const struct cache *cache = (const void *)bytes;
	for (size_t i = 0; i < cache->count && (const char *)&cache->entries[i + 1] <= bytes + size; i++) {
		uint32_t name = cache->entries[i].name, path = cache->entries[i].path;
		if (name < size && path < size && !strcmp(bytes + name, OPENCL_LOADER) &&
		    is_usable(bytes + path, with_layers))
			return estrdup(bytes + path);
	}
	return NULL;
}

char *loader_find(const char *library_path, bool with_layers)
{
	return search_folders(library_path, ".", with_layers)
		       ?: search_cache(with_layers)
		       ?: search_folders("/usr/lib/x86_64-linux-gnu:/usr/lib64:/usr/lib", "", with_layers);
}

char *loader_in_rpath(const char *executable)
{
	scoped(image) struct image *image = NULL;
	scoped(error) struct error *error = image_open(executable, &image);
	Elf_Scn *section = error ? NULL : elf_section_named(image->elf, ".dynamic");
	GElf_Shdr header;
	if (!section || !gelf_getshdr(section, &header))
		return NULL;
	const char *rpath = NULL;
	bool linked = false;
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
		if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_RPATH)
			continue;
		const char *text = elf_strptr(image->elf, header.sh_link, entry.d_un.d_val);
		if (entry.d_tag == DT_RPATH)
			rpath = text;
		else
			linked |= text && !strcmp(text, OPENCL_LOADER);
	}
	scoped(mem) char *real = linked && rpath ? realpath(executable, NULL) : NULL;
	return real ? search_folders(rpath, dirname(real), false) : NULL;
}
