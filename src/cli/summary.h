// summary.h: what a command that writes a profile says at its end, on standard error.
#pragma once

#include "profile/output.h"
#include "profile/profile.h"

// "Wrote FILE; 'tare report FILE OPTIONS' shows WHAT." `options` is "", or starts with a space.
void print_where_to_look(const struct output *output, const char *options, const char *what);
// For the last time. Says so if it had to take another name.
struct error *save_profile(struct output *output, struct profile *profile);
// Unless it is to be quiet, it then prints an overview and where to look.
struct error *save_and_summarise(struct output *output, struct profile *profile, bool quiet,
				 const char *options, const char *what);
