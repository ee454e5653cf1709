// sources.h: the source files that measurements refer to, and their text.
#pragma once

#include "profile/profile.h"

// The file's row, added if it is new.
int64_t profile_source_file(struct profile *profile, const char *path);

// Stores the text of the files that `query` lists by id, most important first, until the profile holds 16 MiB
// of it. The query takes the run as its one argument. Files that are missing, binary or huge, or that have
// changed during the run, are passed over.
struct error *profile_keep_sources(struct profile *profile, int64_t run, const char *query);
