// fetched_names.h: names and lines from the debuginfod servers in DEBUGINFOD_URLS, once the program has
// ended.
#pragma once

#include "collect/session.h"

// For a module that matters in the profile and has no debug information here. Names its nameless functions,
// and gives the module again with its debug file; or NULL. The caller closes it.
struct image *fetch_names(struct session *session, const struct image_code *code, int64_t all_samples);
