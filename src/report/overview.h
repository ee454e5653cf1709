// overview.h: the short report: how the run went, and the first rows of each main view that has any.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

struct error *overview_write(struct profile *profile, long rows, FILE *out);
// The first main view that has rows.
struct error *overview_leading_view(struct profile *profile, const char **view);
