// killed.h: what held the memory of processes that were killed, as they are for lack of it.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

// A sentence for each of the largest; nothing if there are none.
struct error *killed_write(struct profile *profile, FILE *out);
