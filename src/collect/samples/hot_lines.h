// hot_lines.h: turns the addresses at which samples ended into source lines.
#pragma once

#include "collect/session.h"
#include "unwind/code.h"

// Once, when the program has ended, since reading DWARF is slow. Keeps the files' text too if that was asked
// for.
void hot_lines_write(struct session *session, const struct codebook *book, int64_t all_samples);
