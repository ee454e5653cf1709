// privacy.h: what a file that is made from a profile may show, and to whom.
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

// From here on, its command lines read without their secrets: see base/secrets.h. Its file is not changed.
struct error *profile_mask_secrets(struct profile *profile);

// The most that a file at `path` may allow if it holds the profile's source text: 0600, unless everybody who
// can reach the path can read all of that source here and now.
mode_t profile_mode_for_source(struct profile *profile, const char *path);
