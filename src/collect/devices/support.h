// support.h: which kinds of device measurement would work on this machine.
#pragma once

#include "collect/source.h"

// Visits OpenCL, CUDA, the JVM, NVML and RAPL. An `unavailable` text says why, and what would fix it.
void devices_describe_support(event_visitor *visit, void *context);
