// views.h: the named queries in views/ that every report is made from.
//
// A file is one SELECT. Its first line is a comment that says what it shows; these may follow:
//   -- text: a, b      the columns that text output shows, in order (default: all)
//   -- spare: a, b     those of them to leave out, in order, where a terminal is too narrow
//   -- flags: a, b     the columns that are true or false
//   -- overview: N     its first rows belong in the short report, in the order of N
//   -- only-if: QUERY  it is empty if this is; that spares the short report the time to compile it
//   -- layout: record  it has one row, printed a column a line
//   -- kept: a, b      a building block with these columns, worked out once when it is first read
// In SQL a view is called view_NAME, with _ for -. A file named _NAME is a building block: it keeps that
// name, and users do not see it.
#pragma once

#include "base/embedded.h"
#include "base/vec.h"

extern const struct embedded_file view_files[];

struct view_text {
	char text[512];
};

static inline bool view_is_public(const struct embedded_file *view)
{
	return view->name[0] != '_';
}

struct error *view_find(const char *name, const struct embedded_file **view);
struct view_text view_sql_name(const struct embedded_file *view);
// NULL if there is none.
const struct embedded_file *view_by_sql_name(const char *name);
struct view_text view_description(const struct embedded_file *view);
// What follows "-- key: ", or "".
struct view_text view_attribute(const struct embedded_file *view, const char *key);
// The same, split at its commas.
strings_t view_attribute_list(const struct embedded_file *view, const char *key);
