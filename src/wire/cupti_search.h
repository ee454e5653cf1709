// cupti_search.h: finds libcupti. `tare doctor` searches in the same way as the library in the program does.
#pragma once

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

static inline void *cupti_open_under(const char *root)
{
	// The last is where pip puts it, seen from the runtime's own package.
	static const char *const folders[] = { "lib64", "lib", "extras/CUPTI/lib64", "../cuda_cupti/lib" };
	void *library = NULL;
	for (size_t i = 0; root && !library && i < sizeof(folders) / sizeof(*folders); i++) {
		char pattern[4096];
		glob_t found = { 0 };
		int length = snprintf(pattern, sizeof(pattern), "%s/%s/libcupti.so*", root, folders[i]);
		if (length < (int)sizeof(pattern) && !glob(pattern, 0, NULL, &found))
			library = dlopen(found.gl_pathv[0], RTLD_LAZY);
		globfree(&found);
	}
	return library;
}

// `runtime_root` is the folder above the program's CUDA runtime, or NULL. Gives a dlopen handle, or NULL.
static inline void *cupti_open(const char *runtime_root)
{
	static const char *const names[] = { "libcupti.so.13",   "libcupti.so.12",   "libcupti.so.11.8",
					     "libcupti.so.11.7", "libcupti.so.11.6", "libcupti.so" };
	const char *chosen = secure_getenv("TARE_CUPTI");
	if (chosen)
		return dlopen(chosen, RTLD_LAZY);
	// One that is loaded already comes first: a process cannot have two.
	void *library = NULL;
	for (size_t i = 0; !library && i < sizeof(names) / sizeof(*names); i++)
		library = dlopen(names[i], RTLD_LAZY | RTLD_NOLOAD);
	library = library ?: cupti_open_under(runtime_root) ?: cupti_open_under(secure_getenv("CUDA_HOME"));
	for (size_t i = 0; !library && i < sizeof(names) / sizeof(*names); i++)
		library = dlopen(names[i], RTLD_LAZY);
	return library ?: cupti_open_under("/usr/local/cuda");
}
