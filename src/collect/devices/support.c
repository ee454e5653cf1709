#include "collect/devices/support.h"

#include "collect/devices/inject.h"
#include "collect/devices/loader.h"
#include "collect/meters/meter.h"
#include "wire/cupti_search.h"

static struct error *check_built(const char *library, const char *headers)
{
	scoped(mem) char *path = device_library(library);
	return path ? NULL : error_new("this tare was built without it; install %s and build again", headers);
}

static struct error *check_opencl(void)
{
	TRY(check_built(OPENCL_LIBRARY, "the OpenCL headers"));
	scoped(mem) char *loader = loader_find();
	return loader && loader_admits_tare(loader)
		       ? NULL
		       : error_new("no OpenCL loader here can load tare's library; " LOADER_ADVICE);
}

static struct error *check_cuda(void)
{
	TRY(check_built(CUDA_LIBRARY, "the CUDA toolkit"));
	if (!dlopen("libcuda.so.1", RTLD_LAZY))
		return error_new("there is no NVIDIA driver; NVTX ranges are recorded all the same");
	return cupti_open(NULL) ? NULL : error_new(CUPTI_NOT_FOUND);
}

static struct error *check_jvm(void)
{
	return check_built(JVM_LIBRARY, "a JDK");
}

static struct error *check_rapl(void)
{
	scoped(vec) meters_t meters = { 0 };
	struct error *error = rapl_open(&meters);
	vec_each (meter, &meters)
		meter_free(*meter);
	return error;
}

void devices_describe_support(event_visitor *visit, void *context)
{
	static const struct {
		const char *name, *description;
		struct error *(*check)(void);
	} parts[] = {
		{ "OpenCL", "kernels, transfers and builds, through a loader layer", check_opencl },
		{ "CUDA", "kernels, transfers and graphs, through CUPTI", check_cuda },
		{ "JVM", "Java stacks, collection pauses and compiled methods", check_jvm },
		{ "GPU energy", "through NVML", nvml_find },
		{ "CPU energy", "through RAPL", check_rapl },
	};
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		scoped(error) struct error *error = parts[i].check();
		visit(context, parts[i].name, parts[i].description, error ? error_message(error) : NULL);
	}
}
