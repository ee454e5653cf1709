// layer.h: an OpenCL loader layer that reports commands to tare and never waits for one.
//
// Each hook passes its call on unchanged, except that queues get profiling and commands get events. Both are
// hidden from the program.
// Threads: no lock is held across a call into the driver, which may call the program back.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include "target/device/channel.h"
#include "target/device/names.h"

enum { DISPATCH_ENTRIES = sizeof(cl_icd_dispatch) / sizeof(void *) };

// The layer below, the loader, or the drivers.
extern cl_icd_dispatch next;

// Sets `next`, and fills `hooks` with it and this layer's functions. False if the layer is not to run.
bool layer_start(const cl_icd_dispatch *below, size_t entries, cl_icd_dispatch *hooks);

// Each file puts its hooks into the table.
void hook_queues(cl_icd_dispatch *table);
void hook_kernels(cl_icd_dispatch *table);
void hook_transfers(cl_icd_dispatch *table);
void hook_memory(cl_icd_dispatch *table);
void hook_programs(cl_icd_dispatch *table);
void hook_waits(cl_icd_dispatch *table);
void hook_extensions(cl_icd_dispatch *table);
