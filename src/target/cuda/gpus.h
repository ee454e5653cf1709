// gpus.h: tells tare of the GPUs that are used, and only of those, since it then starts to read their power.
//
// Any thread may call.
#pragma once

#include <stdint.h>

// `ordinal` is CUDA's.
void gpu_describe(uint32_t ordinal, const char *name, const void *uuid);
// Gives the device's id in the channel.
uint32_t gpu_use(uint32_t ordinal);
// CUPTI describes a GPU only if it was there before the driver started. This asks the driver about the
// others, which no callback of CUPTI's may do.
void gpus_describe_the_rest(void);
