#include "collect/devices/loader.h"

#include <stdlib.h>

#include "binary/image.h"
#include "binary/library_search.h"
#include "wire/devices.h"

#define OPENCL_LOADER "libOpenCL.so.1"

bool loader_admits_tare(const char *path)
{
	scoped(image) struct image *image = NULL;
	scoped(error) struct error *error = image_open(path, &image);
	return !error && (image_section_holds(image, ".rodata", OPENCL_LAYERS_VARIABLE) ||
			  image_section_holds(image, ".rodata", OPENCL_DRIVERS_VARIABLE));
}

char *loader_find(void)
{
	return library_in_folders(getenv("LD_LIBRARY_PATH"), OPENCL_LOADER)
		       ?: library_in_system(OPENCL_LOADER);
}
