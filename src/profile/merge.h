// merge.h: copies profiles into one. Runs stay apart, and share their names.
//
// Nothing is added up, since views do that. So merging loses nothing and is associative: however a list of
// profiles is bracketed, the result has the same rows. Memory follows the number of distinct names.
#pragma once

#include "base/vec.h"
#include "profile/profile.h"

struct merger;

// `into` is a new profile, not to be used until merger_finish(). After any error, what it holds is of no use.
struct error *merger_create(struct profile *into, struct merger **merger);
// A file or a folder. A file of a folder that cannot be opened is left out, with a notice.
struct error *merger_add(struct merger *merger, const char *path);
struct error *merger_copy(struct merger *merger, struct profile *from);
struct error *merger_finish(struct merger *merger);
// How many files have been copied.
size_t merger_files(const struct merger *merger);
// What was left out. The profile has these notices too.
const strings_t *merger_notices(const struct merger *merger);
void drop_merger(struct merger **merger);
