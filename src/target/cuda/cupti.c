#include "target/cuda/cupti.h"

#include <limits.h>
#include <link.h>
#include <string.h>

#include "wire/cupti_search.h"

// The fields that are read lie at the same offsets in all of these. Versions were counted from 1 until
// CUDA 13, and are written as 130001 since.
enum { OLDEST_VERSION = 17, FIRST_UNKNOWN_VERSION = 140000 };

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
#define BIND(name)                                                                                           \
	if (!(cupti.name = dlsym(library, "cupti" #name)))                                                   \
		return false;
	EACH_CUPTI_FUNCTION(BIND)
	return true;
}

bool load_cupti(void)
{
	char runtime_root[PATH_MAX];
	void *library = cupti_open(dl_iterate_phdr(find_runtime_root, runtime_root) ? runtime_root : NULL);
	uint32_t version = 0;
	if (!library)
		channel_notice(NOT_RECORDED
			       "libcupti was not found; set CUDA_HOME, or TARE_CUPTI to its path");
	else if (!bind_functions(library) || cupti.GetVersion(&version) || version < OLDEST_VERSION)
		channel_notice(NOT_RECORDED "libcupti is older than CUDA 11.6");
	else if (version >= FIRST_UNKNOWN_VERSION)
		channel_notice(NOT_RECORDED "libcupti has version %u, whose records this tare does not know",
			       version);
	else
		return true;
	return false;
}
