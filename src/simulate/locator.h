// locator.h: from an address in an image to its function and source line, as rows of the profile.
#pragma once

#include "simulate/inlined.h"
#include "simulate/opener.h"
#include "simulate/traced_code.h"

struct source_place {
	int64_t function, file; // No file is 0.
	int64_t line;
};

// Zeroed but for opener.modules.profile, it is ready.
struct locator {
	struct opener opener;
	struct inlined_finder inlined;
	bool keeps_frames;  // A function is what has a frame: not what is inlined, but also a part that is
			    // split off.
	struct map loaded;  // By cache_module_key().
	struct map unnamed; // Functions' rows, by module and address.
	sqlite3_stmt *names;
	struct map files; // Rows, by the address of libdw's copy of the name.

	// The function that was found last, which is most often the next one too.
	const struct module *module;
	uint64_t start, end;
	int64_t function;
	struct module *lines_module; // The latest that was asked whether it has any.
	bool has_lines;
};

void locator_forget(struct locator *locator, const struct traced_code *code);

struct source_place locator_find(struct locator *locator, const struct traced_code *code, uint16_t module,
				 uint64_t address);
struct source_place locator_place(struct locator *locator, struct module_address code);
// The same, but with a line of the user's own source or none.
struct source_place locator_own_place(struct locator *locator, struct module_address code);
// "FUNCTION (FILE:LINE)". The caller frees it.
char *locator_spell(struct locator *locator, struct source_place place);
// "FUNCTION (MODULE)". The caller frees it.
char *locator_describe(struct locator *locator, const struct traced_code *code, uint16_t module,
		       uint64_t address);

void drop_locator(struct locator *locator);
