// NVIDIA's management library, found at run time. Its header is not in Debian, so the calls are declared
// here.
#include <dlfcn.h>
#include <math.h>

#include "collect/meters/meter.h"

static struct {
	void *library;
	int (*init)(void);
	const char *(*error_string)(int status);
	int (*by_uuid)(const char *uuid, void **gpu);
	int (*index)(void *gpu, unsigned *index);
	int (*millijoules)(void *gpu, unsigned long long *energy);
	int (*milliwatts)(void *gpu, unsigned *power);
} nvml;

struct error *nvml_find(void)
{
	if (!nvml.library)
		nvml.library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
	if (!nvml.library)
		return error_new("%s", dlerror());
	nvml.init = dlsym(nvml.library, "nvmlInit_v2");
	nvml.error_string = dlsym(nvml.library, "nvmlErrorString");
	nvml.by_uuid = dlsym(nvml.library, "nvmlDeviceGetHandleByUUID");
	nvml.index = dlsym(nvml.library, "nvmlDeviceGetIndex");
	nvml.millijoules = dlsym(nvml.library, "nvmlDeviceGetTotalEnergyConsumption");
	nvml.milliwatts = dlsym(nvml.library, "nvmlDeviceGetPowerUsage");
	bool whole = nvml.init && nvml.error_string && nvml.by_uuid && nvml.index && nvml.milliwatts;
	return whole ? NULL : error_new("libnvidia-ml.so.1 lacks functions that tare needs");
}

static struct error *check(int status, const char *doing)
{
	return status ? error_new("NVML cannot %s: %s", doing, nvml.error_string(status)) : NULL;
}

static double read_energy(struct meter *meter, double elapsed)
{
	unsigned long long now = 0, before = meter->counter;
	if (nvml.millijoules(meter->gpu, &now))
		return NAN;
	meter->counter = now;
	return now >= before ? 1e-3 * (double)(now - before) : NAN; // It restarts with the driver.
}

// GPUs before Volta have no energy counter.
static double read_power(struct meter *meter, double elapsed)
{
	unsigned milliwatts = 0;
	return nvml.milliwatts(meter->gpu, &milliwatts) ? NAN : 1e-3 * milliwatts * elapsed;
}

// As in GPU-8ba2c1f0-77d1-4c0e-9a35-0123456789ab.
static void spell_uuid(const uint8_t uuid[16], char *text)
{
	text += sprintf(text, "GPU");
	for (int i = 0; i < 16; i++)
		text += sprintf(text, i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x",
				uuid[i]);
}

struct error *nvml_open(const uint8_t uuid[16], struct meter **meter)
{
	char text[48];
	void *gpu = NULL;
	unsigned index = 0, milliwatts = 0;
	unsigned long long millijoules = 0;
	spell_uuid(uuid, text);
	TRY(nvml_find());
	TRY(check(nvml.init(), "start"));
	TRY(check(nvml.by_uuid(text, &gpu), "find the GPU"));
	TRY(check(nvml.index(gpu, &index), "number the GPU"));
	bool counts_energy = nvml.millijoules && !nvml.millijoules(gpu, &millijoules);
	if (!counts_energy)
		TRY(check(nvml.milliwatts(gpu, &milliwatts), "read the GPU's power"));
	*meter = ecalloc(1, sizeof(**meter));
	**meter = (struct meter){ .name = eformat("gpu-%u", index),
				  .identity = estrdup(text),
				  .read = counts_energy ? read_energy : read_power,
				  .gpu = gpu,
				  .counter = millijoules };
	return NULL;
}
