// overview.h: the short report: how the run went, and the first rows of each main view that has any.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

struct error *overview_write(struct profile *profile, long rows, FILE *out);
// A line for each kind of loss, such as "missing: ranks 2, 5-7". Nothing if all ranks are whole.
struct error *overview_write_lost_ranks(struct profile *profile, FILE *out);
// The whole table of a check, and below it what follows in words.
struct error *overview_write_verdicts(struct profile *profile, FILE *out);
// The first main view that has rows.
struct error *overview_leading_view(struct profile *profile, const char **view);
