// meter.h: one source of energy readings: a RAPL zone or an NVIDIA GPU.
#pragma once

#include <stdint.h>

#include "collect/meters/history.h"

struct meter {
	char *name;
	char *identity;  // if its name does not tell it from the host's others
	bool is_package; // of a CPU
	// Joules since the previous call, which is `elapsed` seconds ago; NAN if it cannot be read now.
	double (*read)(struct meter *meter, double elapsed);

	// The reader's own.
	char *path;
	void *gpu;
	uint64_t counter, counter_range;

	// Kept by energy.c.
	history_t history;
	double joules, read_at;
};

typedef VEC(struct meter *) meters_t;

// Each package and its memory. Other zones are parts or sums of these. TARE_POWERCAP replaces
// /sys/class/powercap.
struct error *rapl_open(meters_t *meters);

// Whether the library can be loaded. It does not start it, which would wake the GPUs.
struct error *nvml_find(void);
struct error *nvml_open(const uint8_t uuid[16], struct meter **meter);

void meter_free(struct meter *meter);
