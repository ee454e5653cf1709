// rehearsal.h: runs this tare on a specimen program, as a user would, and looks at what comes of it.
//
// Each gives NULL, or what went wrong in that tare's own words.
#pragma once

#include "base/error.h"

struct error *rehearse_probes(void);
struct error *rehearse_switching(void);
struct error *rehearse_attaching(void);
struct error *rehearse_sampling(const char *sampler);
struct error *rehearse_cache(void);
