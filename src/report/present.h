// present.h: what a program has done between two saves of its profile, as one screen.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

struct present;

// It stands at the start of the run.
struct present *present_create(void);
// Moves on to a later save.
struct error *present_advance(struct present *present, struct profile *profile);
// At most `rows` lines. They are fitted to `columns`, unless that is 0.
void present_write(const struct present *present, size_t rows, size_t columns, bool bold, FILE *out);
void present_free(struct present *present);
