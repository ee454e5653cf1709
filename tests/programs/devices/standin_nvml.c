// Stands in for NVML: one GPU, standin_cuda.c's first, that draws 200 W. With STANDIN_OLD it has no energy
// counter. Where NVIDIA's header is installed, the compiler checks these definitions against it.
// Each reading adds a byte to the file that STANDIN_READINGS names.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if __has_include(<nvml.h>)
#include <nvml.h>
#else
typedef enum { NVML_SUCCESS, NVML_ERROR_NOT_SUPPORTED = 3, NVML_ERROR_NOT_FOUND = 6 } nvmlReturn_t;
typedef struct gpu *nvmlDevice_t;
#endif

enum { WATTS = 200 };

static void count_reading(void)
{
	FILE *file = getenv("STANDIN_READINGS") ? fopen(getenv("STANDIN_READINGS"), "a") : NULL;
	if (file && (fputc('.', file) < 0 || fclose(file)))
		abort();
}

nvmlReturn_t nvmlInit_v2(void)
{
	return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result)
{
	return "an error of the stand-in";
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device)
{
	*device = (nvmlDevice_t)&nvmlInit_v2;
	return strcmp(uuid, "GPU-12340000-0000-0000-0000-000000000000") ? NVML_ERROR_NOT_FOUND : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned *index)
{
	*index = 3;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *power)
{
	count_reading();
	*power = 1000 * WATTS;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *energy)
{
	count_reading();
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	*energy = (now.tv_sec * 1000000ULL + now.tv_nsec / 1000) * WATTS / 1000;
	return getenv("STANDIN_OLD") ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}
