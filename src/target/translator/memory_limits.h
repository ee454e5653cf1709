// memory_limits.h: keeps the translator's memory out of the program's limits on address space and data.
//
// The kernel is given the program's limit plus an allowance for the translator, as far as the hard limit
// lets it. The program is told its own figures.
#pragma once

#include "target/translator/thread.h"

// As prlimit64.
long limits_prlimit(struct limit limits[LIMIT_COUNT], const uint64_t arguments[6]);

// In a new translator: notes the real limits, which stand for those that are `shown`.
void limits_adopt(struct limit limits[LIMIT_COUNT], const struct limit handed_over[LIMIT_COUNT]);

// Adds the allowance where it is missing. False if a new translator would crowd the program out.
bool limits_make_room(struct limit limits[LIMIT_COUNT]);

// For an exec without the translator. A hard limit that has been lowered cannot be raised if that fails.
void limits_remove_allowance(struct limit limits[LIMIT_COUNT], bool hard_too);
