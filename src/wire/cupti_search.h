// cupti_search.h: finds libcupti. `tare doctor` searches in the same way as the library in the program does.
#pragma once

#include <dlfcn.h>
#include <glob.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CUPTI_VARIABLE "TARE_CUPTI"
#define CUPTI_NOT_FOUND                                                                                      \
	"libcupti was not found, or is newer than the driver; set CUDA_HOME, or " CUPTI_VARIABLE             \
	" to its path"

// Versions were counted from 1 until CUDA 13, and are written as 130001 since.
enum { CUPTI_OF_11_6 = 17, CUPTI_OF_12 = 19, CUPTI_OF_12_8 = 26, CUPTI_OF_13 = 130000, CUPTI_OF_14 = 140000 };

// 0 if it is not known.
static inline uint32_t version_by(void *library, const char *function)
{
	uint32_t version = 0;
	int (*get)(uint32_t *) = library ? (int (*)(uint32_t *))dlsym(library, function) : NULL;
	return get && !get(&version) ? version : 0;
}

// A driver serves the CUPTI of its own major release, and earlier ones.
static inline void *cupti_open_if_served(const char *name)
{
	void *library = dlopen(name, RTLD_LAZY);
	uint32_t version = version_by(library, "cuptiGetVersion");
	uint32_t major = version >= CUPTI_OF_13 ? version / 10000 : version >= CUPTI_OF_12 ? 12 : 11;
	uint32_t driver = version_by(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), "cuDriverGetVersion");
	if (!library || !driver || major <= driver / 1000)
		return library;
	dlclose(library);
	return NULL;
}

// `root` may be a pattern. The newest comes first.
static inline void *cupti_open_under(const char *root)
{
	// The last is where pip puts it, seen from the runtime's own package.
	static const char *const folders[] = { "lib64", "lib", "extras/CUPTI/lib64", "../cuda_cupti/lib" };
	void *library = NULL;
	for (size_t i = 0; root && !library && i < sizeof(folders) / sizeof(*folders); i++) {
		char pattern[4096];
		glob_t found = { 0 };
		if (snprintf(pattern, sizeof(pattern), "%s/%s/libcupti.so*", root, folders[i]) <
		    (int)sizeof(pattern))
			glob(pattern, 0, NULL, &found);
		for (size_t left = found.gl_pathc; !library && left--;)
			library = cupti_open_if_served(found.gl_pathv[left]);
		globfree(&found);
	}
	return library;
}

static inline void *cupti_open_by_name(void *(*open_one)(const char *name))
{
	static const char *const names[] = { "libcupti.so.13",   "libcupti.so.12",   "libcupti.so.11.8",
					     "libcupti.so.11.7", "libcupti.so.11.6", "libcupti.so" };
	void *library = NULL;
	for (size_t i = 0; !library && i < sizeof(names) / sizeof(*names); i++)
		library = open_one(names[i]);
	return library;
}

// `runtime_root` is the folder above the program's CUDA runtime, or NULL. Gives a dlopen handle, or NULL.
static inline void *cupti_open(const char *runtime_root)
{
	const char *chosen = secure_getenv(CUPTI_VARIABLE);
	if (chosen)
		return dlopen(chosen, RTLD_LAZY);
	void *library = cupti_open_under(runtime_root) ?: cupti_open_under(secure_getenv("CUDA_HOME"));
	library = library ?: cupti_open_by_name(cupti_open_if_served);
	return library ?: cupti_open_under("/usr/local/cuda") ?: cupti_open_under("/usr/local/cuda-*");
}
