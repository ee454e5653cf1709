// schema.h: the tables that the files in schema/ declare.
#pragma once

#include "base/vec.h"

// Release them with drop_strings().
strings_t schema_table_names(void);
// What follows CREATE TABLE, or NULL if there is no such table. The caller frees it.
char *schema_declaration(const char *table);
