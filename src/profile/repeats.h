// repeats.h: takes a merged profile apart again, if it is of one command that was run several times.
#pragma once

#include "profile/profile.h"

typedef VEC(struct profile *) repeats_t;

// One profile for each repeat (see views/_repeats.sql), or none if there are not several.
struct error *repeats_split(struct profile *profile, repeats_t *repeats);
void drop_repeats(repeats_t *repeats);
