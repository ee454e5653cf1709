// perf_map.h: names generated code in /tmp/perf-PID.map, where tare's sampler looks for it.
#pragma once

#include <stddef.h>

// Until this is called, nothing is written. tare removes the file afterwards, unless it was there already.
void perf_map_open(void);
void perf_map_add(const void *code, size_t size, const char *name);
