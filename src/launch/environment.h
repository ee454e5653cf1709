// environment.h: the variables that a program is started with.
#pragma once

#include "base/vec.h"

// A copy of tare's own, as NAME=VALUE strings. Release it with drop_strings().
strings_t environment_inherit(void);
// NULL if it is not set.
const char *environment_get(const strings_t *environment, const char *name);
void environment_set(strings_t *environment, const char *name, const char *value);
void environment_unset(strings_t *environment, const char *name);
// Adds to the end of a list, such as LD_PRELOAD, that may not exist yet.
void environment_append(strings_t *environment, const char *name, char separator, const char *value);
// As execve() takes it. The caller frees the list, but not the strings.
char **environment_list(const strings_t *environment);
