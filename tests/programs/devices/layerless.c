// What NVIDIA's OpenCL loader does with the drivers that the environment names.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void load_drivers(void)
{
	char *names = strdup(getenv("OCL_ICD_FILENAMES") ?: "");
	for (char *rest = names, *name; (name = strtok_r(rest, ":", &rest));) {
		void *driver = dlopen(name, RTLD_NOW);
		void *(*get_function)(const char *) = dlsym(driver, "clGetExtensionFunctionAddress");
		if (!get_function("clIcdGetPlatformIDsKHR"))
			dlclose(driver);
	}
	free(names);
}
