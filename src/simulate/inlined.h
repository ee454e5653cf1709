// inlined.h: the inlined function that a user would blame for an instruction.
//
// That is the innermost one that is the user's own. What a library's header contributes, such as an intrinsic
// or a container's operator[], counts for the function that uses it.
#pragma once

#include "binary/lines.h"
#include "follow/modules.h"

// Zeroed, it is ready.
struct inlined_finder {
	struct map modules; // Of struct inline_finder.
	struct map answers; // By module and address.
};

// Its row in the profile, or 0 if the instruction is not inlined. `file` is that of its line.
int64_t inlined_function(struct inlined_finder *finder, struct module *module, uint64_t address,
			 const char *file);

// Moves a line of a library's header out to the user's line that it was inlined into. False if there is none.
bool inlined_own_line(struct inlined_finder *finder, struct module *module, uint64_t address,
		      struct source_line *line);

void drop_inlined_finder(struct inlined_finder *finder);
