// arg_max.h: the SQL aggregate arg_max(number, key): the integer key of the first greatest number above 0.
// SQLite can give that for only one column of a query.
#pragma once

#include <sqlite3.h>

void arg_max_register(sqlite3 *database);
