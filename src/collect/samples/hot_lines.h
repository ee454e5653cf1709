// hot_lines.h: turns the addresses at which samples ended into source lines.
#pragma once

#include "collect/samples/stack_tally.h"

// Once, when the program has ended, since reading DWARF is slow. Keeps the files' text too if that was asked
// for.
void hot_lines_write(struct stack_tally *tally);
