// geometry.h: the shapes of caches that the model can simulate.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum cache_level { LEVEL_I1, LEVEL_D1, LEVEL_LL, LEVEL_COUNT };

struct geometry {
	uint64_t size;
	uint32_t ways, line;
};

extern const char *const level_names[LEVEL_COUNT];

static inline uint64_t geometry_sets(struct geometry geometry)
{
	return geometry.size / geometry.line / geometry.ways;
}

// "SIZE,WAYS,LINE". The error names the rule that the geometry breaks.
struct error *geometry_parse(const char *text, struct geometry *geometry);
struct error *geometry_check(struct geometry geometry);

// The nearest geometry whose number of sets is a power of two.
struct geometry geometry_round(struct geometry geometry);

// Reads a folder laid out as /sys/devices/system/cpu/cpu0/cache. False if it does not describe the level.
bool geometry_of_host(const char *folder, enum cache_level level, struct geometry *geometry);

// What is used when the host does not say.
struct geometry geometry_typical(enum cache_level level);
