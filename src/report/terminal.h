// terminal.h: what text output needs to know about where it goes.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// In characters; 0 if it is no terminal, or one of unknown size.
size_t terminal_width(FILE *out);
// Whether it is a terminal that understands escape sequences.
bool terminal_is_smart(FILE *out);
// The same, unless the user has set NO_COLOR.
bool terminal_has_colour(FILE *out);
// Whether it is smart, tare is in its foreground, and no program has changed its mode to draw a screen of its
// own.
bool terminal_is_free(FILE *out);

// The columns that printable UTF-8 takes: two for a wide character, none for a combining one.
size_t text_columns(const char *text, const char *end);
// The end of as much of the text as fits in `width` columns.
const char *text_fitting(const char *text, size_t width);
// The same, but at the end of a word where there is one. Moves `*text` to the start of the next line.
const char *text_next_line(const char **text, size_t width);
// Writes the rest of a line that has got to column `at`. On a terminal it wraps, at `indent`.
void terminal_write_wrapped(const char *text, size_t at, size_t indent, FILE *out);
