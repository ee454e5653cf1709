// incognito.h: takes the names of the translator's libraries out of the process's list of mappings.
//
// A program that looks there for its C library or its loader would else find two. The addresses stay listed,
// so that it does not take them for free.
#pragma once

#include <stdint.h>

// Call before the program opens this path. It does the work once, and only for such a list.
void incognito_before_open(uint64_t path);
