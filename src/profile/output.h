// output.h: where a new profile goes: the meaning of -o.
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

#define DEFAULT_PROFILE "profile.tare"

struct output {
	char *path;
	bool saved;
};

// Expands %p (to `pid`), %h, %q{VAR} and %%. A NULL pattern is the default. Touches no file.
struct error *output_init(struct output *output, const char *pattern, pid_t pid);
// Brings the file up to date. The first save keeps the previous profile as PATH.old.
// A device or pipe is written only once, by output_finish().
struct error *output_update(struct output *output, struct profile *profile);
// The last save. If it fails, the profile is rescued to the temporary folder, and the error says where.
struct error *output_finish(struct output *output, struct profile *profile);
void drop_output(struct output *output);
