// help.h: the text of --help. The manual pages and the shells' completions are made from it.
#pragma once

#include "cli/command.h"

// `flags` has no groups.
void help_print(const struct command *command, const struct flag *flags, size_t count);
// A term and its meaning: one line, unless a terminal is too narrow for it.
void help_print_row(const char *term, const char *meaning);
