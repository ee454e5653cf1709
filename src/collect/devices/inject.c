#include "collect/devices/inject.h"

#include <string.h>

#include "base/file.h"
#include "binary/reach.h"
#include "collect/devices/loader.h"

char *device_library(const char *name)
{
	scoped(mem) char *path = file_in_private_lib(name);
	return access(path, R_OK) ? NULL : take(path);
}

static void add_opencl_library(strings_t *environment, const char *variable)
{
	scoped(mem) char *library = device_library(OPENCL_LIBRARY);
	if (library && !strstr(environment_get(environment, variable) ?: "", OPENCL_LIBRARY))
		environment_append(environment, variable, ':', library);
}

// A loader that runs no layers loads the library as a driver. Otherwise an unset list of drivers stays unset,
// since some programs look for their own only then.
static void inject_opencl(strings_t *environment, const char *executable)
{
	add_opencl_library(environment, OPENCL_LAYERS_VARIABLE);
	if (environment_get(environment, OPENCL_DRIVERS_VARIABLE) ||
	    program_needs_driver(executable, environment_get(environment, "LD_LIBRARY_PATH")))
		add_opencl_library(environment, OPENCL_DRIVERS_VARIABLE);
}

// There is room for one tool, and one that the user has chosen keeps it.
static void inject_cuda(strings_t *environment)
{
	static const char *const variables[] = { "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH" };
	scoped(mem) char *library = device_library(CUDA_LIBRARY);
	for (size_t i = 0; library && i < COUNT_OF(variables); i++)
		if (!environment_get(environment, variables[i]))
			environment_set(environment, variables[i], library);
}

bool may_use_devices(const struct session *session)
{
	struct reach_query query = { .library_path =
					     environment_get(&session->environment, "LD_LIBRARY_PATH"),
				     .preload = environment_get(&session->environment, "LD_PRELOAD") };
	return reach_of(session->program.executable, &query) != REACH_NEVER;
}

void inject(struct session *session)
{
	inject_opencl(&session->environment, session->program.executable);
	inject_cuda(&session->environment);
}
