// files.h: opens and saves the profiles that the user names.
#pragma once

#include "profile/profile.h"

// Read-only. A folder of ranks is merged as it is opened.
struct error *profile_open(const char *path, struct profile **profile);
// With a mode that keeps its source text private: see privacy.h. Also reports the first profile_write() that
// failed.
struct error *profile_save(struct profile *profile, const char *path);
