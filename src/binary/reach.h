// reach.h: whether a program could come to use some library, judged from its files alone.
//
// It starts no process and reads little, so it can be asked before every run. When in doubt, it says LIKELY.
#pragma once

#include "binary/image.h"

enum reach {
	REACH_NEVER,
	REACH_LATER,  // it does not start with the library, but could load it or run another program
	REACH_LIKELY, // it starts with it, or only the dynamic loader can tell
};

struct reach_query {
	const char *library; // how its file name starts; NULL if it could only be loaded later
	const char *symbol;  // that gives away a static copy, or NULL; not sought once LATER holds
	const char *library_path, *preload; // the program's LD_LIBRARY_PATH and LD_PRELOAD, or NULL
	bool skips_distribution;            // whose libraries are most of the work, and seldom the answer
};

// Of a program or a shared library.
enum reach reach_of(const char *executable, const struct reach_query *query);

// Whether the file imports dlopen, exec or the like.
bool image_loads_or_runs(const struct image *image);
bool image_has_system_loader(const struct image *image);
