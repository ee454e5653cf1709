// jit_name.h: a text that a JIT compiler has given, kept once.
#pragma once

#include "base/map.h"

struct jit_name {
	int64_t function; // its row, once somebody has made one
	char text[];
};

// `by_text` owns it.
struct jit_name *jit_name_intern(struct map *by_text, const char *text, size_t length);
