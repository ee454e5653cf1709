// tornado.h: reads TornadoVM's profiler output and bytecode logs into one run of a profile.
#pragma once

#include "profile/profile.h"

// `paths` is NULL-terminated. What had to be left out is told to `warn`, and kept as notices.
// Fails if any file holds no whole record.
struct error *tornado_import(struct profile *profile, int64_t run, char *const *paths,
			     void (*warn)(const char *message));
