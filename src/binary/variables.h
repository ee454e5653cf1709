// variables.h: the global and static variables of an image, by its symbol table.
#pragma once

#include "binary/image.h"

struct variable {
	uint64_t address, size;
	char *symbol; // as the linker spells it
};

typedef VEC(struct variable) variables_t; // by address, one for each

// Thread-local ones have no fixed address, and are left out.
variables_t image_read_variables(struct image *image);
// The one that holds the address, or NULL.
const struct variable *variable_at(const variables_t *variables, uint64_t address);
// As its author wrote it. The caller frees it.
char *variable_name(const struct variable *variable);
void drop_variables(variables_t *variables);
