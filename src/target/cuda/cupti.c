#include "target/cuda/cupti.h"

#include <limits.h>
#include <link.h>
#include <string.h>

#include "target/cuda/sharing.h"
#include "wire/cupti_search.h"

struct cupti cupti;

bool succeeded(CUptiResult result, const char *doing)
{
	const char *cause = "unknown error";
	if (result == CUPTI_SUCCESS)
		return true;
	cupti.GetResultString(result, &cause);
	channel_notice(NOT_RECORDED "CUPTI cannot %s: %s%s", doing, cause,
		       result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
			       ? "; another profiler or a debugger is using it"
			       : "");
	return false;
}

static int find_runtime_root(struct dl_phdr_info *info, size_t size, void *root)
{
	const char *name = strstr(info->dlpi_name, "/libcudart.so");
	if (name)
		snprintf(root, PATH_MAX, "%.*s/..", (int)(name - info->dlpi_name), info->dlpi_name);
	return name != NULL;
}

static bool bind_functions(void *library)
{
#define BIND(name) cupti.name = dlsym(library, "cupti" #name);
#define IS_BOUND(name) cupti.name &&
	EACH_CUPTI_FUNCTION(BIND)
	EACH_OPTIONAL_FUNCTION(BIND)
	BIND(ActivityEnableDeviceGraph)
	return EACH_CUPTI_FUNCTION(IS_BOUND) true;
}

static void *open_if_loaded(const char *name)
{
	return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

// The fields that are read lie at the same offsets from CUDA 11.6 to 13.
void *load_cupti(void)
{
	// A process cannot have two.
	void *programs = secure_getenv(CUPTI_VARIABLE) ? NULL : cupti_open_by_name(open_if_loaded);
	char runtime_root[PATH_MAX];
	void *library =
		programs
			?: cupti_open(dl_iterate_phdr(find_runtime_root, runtime_root) ? runtime_root : NULL);
	if (!library)
		channel_notice(NOT_RECORDED CUPTI_NOT_FOUND);
	else if (programs && sharing_is_unsafe())
		channel_notice(NOT_RECORDED
			       "the program may be using CUPTI itself; if not, set " CUPTI_VARIABLE
			       " to its path");
	else if (!bind_functions(library) || cupti.GetVersion(&cupti.version) ||
		 cupti.version < CUPTI_OF_11_6)
		channel_notice(NOT_RECORDED "libcupti is older than CUDA 11.6");
	else if (cupti.version >= CUPTI_OF_14)
		channel_notice(NOT_RECORDED "libcupti has version %u, whose records this tare does not know",
			       cupti.version);
	else
		return library;
	return NULL;
}
