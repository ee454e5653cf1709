// output.h: where a new profile goes: the meaning of -o.
#pragma once

#include <sys/types.h>

#include "profile/rank.h"

#define DEFAULT_PROFILE "profile.tare"

struct output {
	char *path;
	char *folder;       // what -o named, if `path` is one rank's file in it; else NULL
	bool is_later_rank; // rank 0 speaks for the job, so this one prints no summary
	struct rank rank;
	bool saved;
	uint64_t version; // of the file at `path`, as this run last saw it
	char *contested;  // the name that was asked for, if another run took it and `path` is another
};

// Expands %p (to `pid`), %h, %q{VAR} and %%. A NULL pattern is the default. Changes no file.
// In a parallel job or a job array the name is a folder's: see folder.h.
struct error *output_init(struct output *output, const char *pattern, pid_t pid);
// The same, but it names a file wherever tare runs.
struct error *output_init_file(struct output *output, const char *pattern, pid_t pid);
// Brings the file up to date. The first save keeps the previous profile as PATH.old.
// A file that another run has written meanwhile is left alone: this one moves on to NAME-2.tare.
// A device or pipe is written only once, by output_finish().
struct error *output_update(struct output *output, struct profile *profile);
// The last save. If it fails, the profile is rescued to the temporary folder, and the error says where.
struct error *output_finish(struct output *output, struct profile *profile);
// Whether it is a device or a pipe.
bool output_is_special(const struct output *output);
// Instead of saving: moves a finished profile, on the same file system, into place.
struct error *output_adopt(struct output *output, const char *finished);
void drop_output(struct output *output);
