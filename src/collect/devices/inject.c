#include "collect/devices/inject.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/sweeper.h"
#include "binary/reach.h"
#include "collect/devices/jvm_start.h"
#include "collect/devices/loader.h"

char *device_library(const char *name)
{
	scoped(mem) char *path = file_in_private_lib(name);
	return access(path, R_OK) ? NULL : take(path);
}

// A folder that holds nothing but the loader can go first in the search without changing any other library.
// It is named by a descriptor: the program may outlive it, and then anybody could make one of the same name.
static void put_loader_first(struct injection *injection, strings_t *environment, const char *loader)
{
	scoped(error) struct error *error = sweeper_make_folder(&injection->loader_folder);
	if (error)
		return;
	int fd = injection->loader_fd = open(injection->loader_folder, O_PATH | O_CLOEXEC);
	const char *others = environment_get(environment, "LD_LIBRARY_PATH") ?: "";
	scoped(mem) char *path = eformat("/proc/%d/fd/%d%s%s", getpid(), fd, *others ? ":" : "", others);
	if (!symlinkat(loader, fd, OPENCL_LOADER) && !symlinkat(loader, fd, "libOpenCL.so"))
		environment_set(environment, "LD_LIBRARY_PATH", path);
}

// Loaders are interchangeable: each finds the same drivers, by /etc/OpenCL/vendors.
static void replace_layerless_loader(struct injection *injection, struct session *session)
{
	const char *library_path = environment_get(&session->environment, "LD_LIBRARY_PATH");
	scoped(mem) char *bound = loader_in_rpath(session->program.executable);
	scoped(mem) char *usual = bound ? NULL : loader_find(library_path, false);
	if (!(bound ?: usual) || loader_runs_layers(bound ?: usual))
		return;
	scoped(mem) char *better = loader_find(library_path, true);
	if (better && bound)
		environment_append(&session->environment, "LD_PRELOAD", ':', better);
	else if (better)
		put_loader_first(injection, &session->environment, better);
}

static void inject_opencl(struct injection *injection, struct session *session)
{
	scoped(mem) char *library = device_library(OPENCL_LIBRARY);
	const char *layers = environment_get(&session->environment, "OPENCL_LAYERS");
	if (!library)
		return;
	if (!layers || !strstr(layers, OPENCL_LIBRARY))
		environment_append(&session->environment, "OPENCL_LAYERS", ':', library);
	replace_layerless_loader(injection, session);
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

void inject(struct injection *injection, struct session *session)
{
	inject_opencl(injection, session);
	inject_cuda(&session->environment);
	jvm_add_agent(session);
}

void drop_injection(struct injection *injection)
{
	scoped(mem) char *folder = take(injection->loader_folder);
	if (!folder)
		return;
	drop_fd(&injection->loader_fd);
	sweeper_remove(folder);
}
