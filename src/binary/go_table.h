// go_table.h: what Go's runtime keeps about its own code (the pclntab), and so no `strip` removes.
//
// For Go 1.18 and later. A damaged table gives fewer answers. Its strings live as long as the image.
#pragma once

#include "binary/frame.h"
#include "binary/image.h"
#include "binary/ranges.h"
#include "binary/source_line.h"

// NULL unless the image has Go code. For any thread.
const struct go_table *image_go_table(struct image *image);

// The name of each function in turn, from 0; NULL after the last.
const char *go_function_numbered(const struct go_table *table, size_t number, struct address_range *extent);

// These take a NULL table, and give false for an address outside Go's code.
bool go_rule_at(const struct go_table *table, uint64_t address, struct frame_rule *rule);
bool go_line_at(const struct go_table *table, uint64_t address, struct source_line *line);
// Appends them, outermost first.
bool go_inlined_calls(const struct go_table *table, uint64_t address, inlined_calls_t *calls);
