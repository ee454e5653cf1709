// site_line.h: the source line of a frame's call.
#pragma once

#include "unwind/code.h"

// The line is the function's own, not that of what was inlined into it. `*file` is a row of source_file. For
// native code this reads debug information, so it is for the end of a run.
bool site_line(struct profile *profile, const struct sampled_site *site, int64_t *file, int *line);
