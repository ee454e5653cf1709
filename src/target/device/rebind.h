// rebind.h: sends calls elsewhere by changing pointers in loaded modules. It never changes an instruction.
#pragma once

#include <stdbool.h>

// Writes one word, also where the dynamic linker has made it read-only.
bool overwrite(void *word, const void *value);

// `slot` holds, or will hold, the address of the symbol `name`. It is NULL if `name` is a needed library.
typedef void import_visitor(void *context, const char *name, void *slot);
// Of every module but this one.
void imports_each(import_visitor *visit, void *context);

// From now on, whoever looks the exported function up gets the other one.
bool export_redirect(const void *function, const void *other);
