// line_table.h: from an instruction of a code object to its source line. Pure.
#pragma once

#include <stddef.h>
#include <stdint.h>

// For Python 3.`minor`: how far the line of the instruction at byte `offset` is from the function's first.
// One that the compiler made up has the line of the last before it.
int line_table_lookup(int minor, const uint8_t *table, size_t size, int64_t offset);
