// skim.h: decodes instructions, fast enough to read a whole binary at start-up.
//
// It knows the shape of encodings, not their meaning, and is about ten times faster than Zydis, to which it
// leaves the rare forms. It accepts some bytes that no processor would.
#pragma once

#include "x86/instruction.h"

// False if the bytes are no instruction, or it runs past `size`.
bool x86_skim(const uint8_t *code, size_t size, struct instruction *instruction);
