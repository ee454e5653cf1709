// decode.h: the questions that need an instruction's full meaning, answered by Zydis.
#pragma once

#include "x86/instruction.h"

// Fills in the length and any rip-relative displacement, for a form that x86_skim() does not know.
bool x86_decode_shape(const uint8_t *code, size_t size, struct instruction *instruction);
