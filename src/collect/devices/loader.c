#include "collect/devices/loader.h"

#include <string.h>

#include "binary/image.h"
#include "binary/library_search.h"

bool loader_runs_layers(const char *path)
{
	scoped(image) struct image *image = NULL;
	scoped(error) struct error *error = image_open(path, &image);
	return !error && image_section_holds(image, ".rodata", "OPENCL_LAYERS");
}

// The path goes into links and the environment, so it must hold from any working folder.
static char *search_folders(const char *list, const char *owner, library_test *accept)
{
	scoped(mem) char *folders = library_folders_of(list, owner);
	scoped(mem) char *path = library_in_folders(folders, OPENCL_LOADER, accept);
	return path ? realpath(path, NULL) : NULL;
}

char *loader_find(const char *library_path, bool with_layers)
{
	library_test *accept = with_layers ? loader_runs_layers : NULL;
	return search_folders(library_path, "", accept) ?: library_in_system(OPENCL_LOADER, accept);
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
	return real ? search_folders(rpath, real, NULL) : NULL;
}
