// caveats.h: tells the user what limits a run's samples.
#pragma once

#include "collect/samples/governor.h"

// Once, after the last sample.
void caveats_tell(const struct governor *governor);
