// exporter.h: a profile in another tool's format. exporters/NAME.c defines NAME_exporter, which registers it.
#pragma once

#include <stdio.h>

#include "report/weights.h"

struct exporter {
	const char *name;
	const char *description; // for --help: what reads it
	bool binary;             // not for a terminal
	// Fails, before it writes anything, if the profile has none of the data that the format holds.
	struct error *(*write)(struct profile *profile, FILE *out);
	// In its place, for a format that holds call stacks.
	struct error *(*write_stacks)(struct profile *profile, const struct weight *weight, FILE *out);
};

// NULL-terminated.
extern const struct exporter *const exporters[];
