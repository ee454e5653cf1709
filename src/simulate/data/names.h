// names.h: what users call an object.
#pragma once

#include "simulate/data/objects.h"
#include "simulate/locator.h"

struct object_name {
	char *name;            // For a block, "FUNCTION (FILE:LINE)" of the call that asked for it.
	char *callers;         // That call's, innermost first; or NULL.
	struct module *module; // Of the variable or the call; or NULL.
};

struct object_name object_name(const struct data_objects *objects, const struct object *object,
			       struct locator *locator);
// For blocks that one line asks for on behalf of several callers.
void object_name_add_caller(struct object_name *name);
void drop_object_name(struct object_name *name);
