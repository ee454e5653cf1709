// marks.h: finds the functions of a module whose calls the translator is to follow.
#pragma once

#include "binary/image.h"
#include "simulate/model.h"

typedef VEC(struct cache_mark) marks_t;

// In the order of their addresses. Sets `matched` for each of the model's toggles that names one.
marks_t marks_find(const struct model *model, struct image *image, uint64_t bias, _Atomic bool *matched);

// As in Valgrind, only * and ? are special, since names in C++ and Rust are full of brackets.
bool marks_pattern_matches(const char *pattern, const char *name);
