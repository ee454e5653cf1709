#include "collect/devices/loader.h"

#include <stdlib.h>

#include "binary/image.h"
#include "binary/libraries.h"
#include "wire/devices.h"

#define OPENCL_LOADER "libOpenCL.so.1"

static bool reads_variable(const char *path, const char *variable)
{
	scoped(image) struct image *image = NULL;
	scoped(error) struct error *error = image_open(path, &image);
	return !error && image_section_holds(image, ".rodata", variable);
}

bool loader_runs_layers(const char *path)
{
	return reads_variable(path, OPENCL_LAYERS_VARIABLE);
}

bool loader_admits_tare(const char *path)
{
	return loader_runs_layers(path) || reads_variable(path, OPENCL_DRIVERS_VARIABLE);
}

bool program_needs_driver(const char *executable, const char *library_path)
{
	scoped(mem) char *path = library_of_program(executable, OPENCL_LOADER, library_path);
	return path && !loader_runs_layers(path);
}

char *loader_find(void)
{
	struct library_search search = { getenv("LD_LIBRARY_PATH"), .may_guess = true };
	return library_find(&search, OPENCL_LOADER);
}
