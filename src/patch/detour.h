// detour.h: moves frozen threads that stand where patches have just come or gone.
#pragma once

#include "patch/freeze.h"
#include "patch/placement.h"

// A thread among the displaced instructions goes on at their copies.
void detour_into_area(const struct area *area, enum patches which, struct frozen *frozen);
// A thread about to take an island's jump goes back to the site.
void detour_off_islands(const struct area *area, struct frozen *frozen);
