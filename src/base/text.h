// text.h: small string helpers. Text from programs and profiles may hold any bytes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);
// What follows the last slash.
const char *base_name(const char *path);
// Whether any of the NULL-terminated shell patterns matches.
bool matches_any(const char *text, const char *const *globs);
// The ending of a noun that is counted: "" or "s".
const char *plural(double count);

// Decodes one character and moves past it. An invalid byte gives U+FFFD.
uint32_t utf8_next(const char **text);
// A control character, or one that breaks a line or reorders its neighbours.
bool character_is_control(uint32_t code);
// Valid UTF-8 with those spelt out (\n, \x1b, \u202e), safe on a terminal. The caller frees it.
char *text_printable(const char *text);
// The NULL-terminated words as one shell command line. The caller frees it.
char *text_shell_words(char *const *words);
