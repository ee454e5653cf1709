// Puts the layer under a loader that runs no layers, such as NVIDIA's.
//
// That loader takes this library for a driver, which turns out to have no platform. Meanwhile the hooks go
// into the real drivers' dispatch tables, through which every loader makes its calls.
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "target/device/rebind.h"
#include "target/opencl/layer.h"

#define INDEX_OF(function) (offsetof(cl_icd_dispatch, function) / sizeof(void *))

enum { MOST_TABLES = 16, MOST_PLATFORMS = 16 };

// Every OpenCL object starts with a pointer to its driver's table.
static struct table {
	void **entries;
	void *hooked[DISPATCH_ENTRIES]; // what the hooks have displaced
} tables[MOST_TABLES];
static size_t table_count;
static cl_icd_dispatch hooks;

static struct table *find_table(void **entries)
{
	for (struct table *table = tables; table < tables + table_count; table++)
		if (table->entries == entries)
			return table;
	return NULL;
}

// Any driver can refuse a null object.
static void *drivers_function(const void *object, size_t index)
{
	void **entries = object ? *(void **const *)object : tables[0].entries;
	const struct table *table = find_table(entries);
	return table && table->hooked[index] ? table->hooked[index] : entries[index];
}

// No function has more arguments, or one in a floating-point register. Passing on too many does no harm.
#define WORDS(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k, T l, T m, T n
#define FORWARDER(index)                                                                                     \
	static void *forward_##index(WORDS(void *))                                                          \
	{                                                                                                    \
		return ((void *(*)(WORDS(void *)))drivers_function(a, index))(WORDS());                      \
	}
#define FORWARDER_NAME(index) forward_##index,
// clang-format off
#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define EACH_INDEX(X) TEN(X, ) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4) TEN(X, 5) TEN(X, 6) TEN(X, 7) \
	TEN(X, 8) TEN(X, 9) TEN(X, 10) TEN(X, 11) TEN(X, 12) TEN(X, 13) TEN(X, 14)
// clang-format on

EACH_INDEX(FORWARDER)

static cl_int forward_wait(cl_uint count, const cl_event *events)
{
	__typeof__(clWaitForEvents) *wait =
		drivers_function(count && events ? events[0] : NULL, INDEX_OF(clWaitForEvents));
	return wait(count, events);
}

static bool start_layer(void)
{
	static void *const forwarders[] = { EACH_INDEX(FORWARDER_NAME) };
	if (!layer_start((const cl_icd_dispatch *)forwarders, COUNT_OF(forwarders), &hooks))
		return false;
	next.clWaitForEvents = forward_wait;
	hooks.clGetExtensionFunctionAddress =
		next.clGetExtensionFunctionAddress; // It has no object to go by.
	return true;
}

// A table ends with the functions of its driver's version.
static size_t count_entries(cl_platform_id platform)
{
	char version[256] = "";
	(*(cl_icd_dispatch **)platform)
		->clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof(version) - 1, version, NULL);
	return strcmp(version, "OpenCL 3") > 0     ? INDEX_OF(clSetContextDestructorCallback)
	       : strcmp(version, "OpenCL 2.1") > 0 ? INDEX_OF(clSetProgramReleaseCallback)
	       : strcmp(version, "OpenCL 2") > 0   ? INDEX_OF(clGetKernelSubGroupInfoKHR)
	       : strcmp(version, "OpenCL 1.2") > 0 ? INDEX_OF(clCreateFromGLTexture)
						   : 0;
}

static void hook_platform(cl_platform_id platform)
{
	void **entries = platform ? *(void ***)platform : NULL;
	size_t count = entries && !find_table(entries) ? count_entries(platform) : 0;
	if (!count || table_count == MOST_TABLES || (!table_count && !start_layer()))
		return;
	struct table *table = &tables[table_count++];
	table->entries = entries;
	for (size_t i = 0; i < count; i++) {
		void *hook = ((void **)&hooks)[i];
		if (!entries[i] || hook == ((void **)&next)[i])
			continue;
		table->hooked[i] = entries[i];
		overwrite(&entries[i], hook);
	}
}

// The loader is about to do the same.
static void hook_driver(const char *name)
{
	void *driver = strstr(name, OPENCL_LIBRARY) ? NULL : dlopen(name, RTLD_NOW);
	void *(*get_function)(const char *) = driver ? dlsym(driver, "clGetExtensionFunctionAddress") : NULL;
	__typeof__(clGetPlatformIDs) *get_platforms =
		get_function ? get_function("clIcdGetPlatformIDsKHR") : NULL;
	cl_platform_id platforms[MOST_PLATFORMS] = { 0 };
	cl_uint count = 0;
	if (!get_platforms || get_platforms(0, NULL, &count) || count > MOST_PLATFORMS ||
	    get_platforms(count, platforms, NULL))
		return;
	for (cl_uint i = 0; i < count; i++)
		hook_platform(platforms[i]);
}

static void hook_drivers(void)
{
	char text[PATH_MAX];
	snprintf(text, sizeof(text), "%s", secure_getenv(OPENCL_DRIVERS_VARIABLE) ?: "");
	for (char *rest = text, *name; (name = strtok_r(rest, ":", &rest));)
		hook_driver(name);
	glob_t files = { 0 };
	snprintf(text, sizeof(text), "%s/*.icd", secure_getenv("OCL_ICD_VENDORS") ?: "/etc/OpenCL/vendors");
	glob(text, GLOB_NOSORT, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		FILE *file = fopen(files.gl_pathv[i], "re");
		if (file && fgets(text, sizeof(text), file) && strtok_r(text, "\n", &(char *){ NULL }))
			hook_driver(text);
		if (file)
			fclose(file);
	}
	globfree(&files);
}

static int runs_layers(struct dl_phdr_info *info, size_t size, void *loader)
{
	if (info->dlpi_name != ((const Dl_info *)loader)->dli_fname)
		return false;
	for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++)
		if (part->p_type == PT_LOAD &&
		    memmem((void *)(info->dlpi_addr + part->p_vaddr), part->p_filesz, OPENCL_LAYERS_VARIABLE,
			   sizeof(OPENCL_LAYERS_VARIABLE)))
			return true;
	return false;
}

EXPORTED void *clGetExtensionFunctionAddress(const char *func_name)
{
	static atomic_bool is_done;
	KEEP_ERRNO;
	Dl_info loader;
	if (dladdr(__builtin_return_address(0), &loader) && !dl_iterate_phdr(runs_layers, &loader) &&
	    channel_open(API_OPENCL) && !atomic_exchange(&is_done, true))
		hook_drivers();
	return NULL;
}
