// decode.h: the questions that need an instruction's full meaning, answered by Zydis.
#pragma once

#include "x86/skim.h"

// Fills in the length and any rip-relative displacement, for a form that x86_skim() does not know.
bool x86_decode_shape(const uint8_t *code, size_t size, struct instruction *instruction);

enum flags_fate {
	FLAGS_DEAD, // overwritten, or given up by a call or return, before any is read
	FLAGS_READ,
	FLAGS_UNKNOWN, // the code jumps away or ends first
};

// What the straight-line code does with the arithmetic flags that it starts with.
enum flags_fate x86_flags_fate(const uint8_t *code, size_t size);
