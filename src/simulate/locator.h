// locator.h: from an address in an image to its function and source line, as rows of the profile.
#pragma once

#include "follow/modules.h"
#include "simulate/traced_code.h"

struct source_place {
	int64_t function, file; // No file is 0.
	int line;
};

// Zeroed but for modules.profile, it is ready.
struct locator {
	struct modules modules;
	struct map images; // The modules that each image has had so far.
	struct map files;  // Rows, by the address of libdw's copy of the name.

	// The function that was found last, which is most often the next one too.
	const struct module *module;
	uint64_t start, end;
	int64_t function;
};

// Opens the files of the modules that are new. Call it often, since the program may delete them.
void locator_update(struct locator *locator, const struct traced_code *code);
void locator_forget(struct locator *locator, const struct traced_code *code);

struct source_place locator_find(struct locator *locator, const struct traced_code *code, uint16_t module,
				 uint64_t address);
// "FUNCTION (MODULE)". The caller frees it.
char *locator_describe(struct locator *locator, const struct traced_code *code, uint16_t module,
		       uint64_t address);

void drop_locator(struct locator *locator);
