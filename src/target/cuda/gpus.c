#include "target/cuda/gpus.h"

#include <cuda.h>
#include <dlfcn.h>
#include <string.h>

#include "target/device/channel.h"
#include "target/device/names.h"

enum { MOST_GPUS = 256 };

static struct gpu {
	struct device_record record;
	atomic_bool claimed, described, used, announced;
} gpus[MOST_GPUS];

static void announce(struct gpu *gpu)
{
	if (gpu->used && gpu->described && !atomic_exchange(&gpu->announced, true))
		channel_send(&gpu->record.header, sizeof(gpu->record), NULL, 0);
}

void gpu_describe(uint32_t ordinal, const char *name, const void *uuid)
{
	if (ordinal >= MOST_GPUS || atomic_exchange(&gpus[ordinal].claimed, true))
		return;
	struct gpu *gpu = &gpus[ordinal];
	gpu->record = (struct device_record){ { RECORD_DEVICE, .id = ordinal + 1 },
					      .name = name_id(name && *name ? name : "GPU") };
	memcpy(gpu->record.uuid, uuid, sizeof(gpu->record.uuid));
	gpu->described = true;
	announce(gpu);
}

uint32_t gpu_use(uint32_t ordinal)
{
	if (ordinal < MOST_GPUS && !gpus[ordinal].used) {
		gpus[ordinal].used = true;
		announce(&gpus[ordinal]);
	}
	return ordinal + 1;
}

static void ask_driver(uint32_t ordinal)
{
	void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
	__typeof__(cuDeviceGetName) *get_name = driver ? dlsym(driver, "cuDeviceGetName") : NULL;
	__typeof__(cuDeviceGetUuid) *get_uuid = driver ? dlsym(driver, "cuDeviceGetUuid") : NULL;
	char name[256] = "";
	CUuuid uuid = { 0 };
	if (get_name && get_uuid && !get_name(name, sizeof(name) - 1, (CUdevice)ordinal))
		get_uuid(&uuid, (CUdevice)ordinal);
	gpu_describe(ordinal, name, &uuid);
}

void gpus_describe_the_rest(void)
{
	for (uint32_t ordinal = 0; ordinal < MOST_GPUS; ordinal++)
		if (gpus[ordinal].used && !gpus[ordinal].claimed)
			ask_driver(ordinal);
}
