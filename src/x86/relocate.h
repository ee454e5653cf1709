// relocate.h: makes an instruction do the same at another address.
#pragma once

#include "x86/code.h"
#include "x86/instruction.h"

enum { RELOCATED_PUSH_SIZE = 6 }; // a moved call starts with a push of this size

bool x86_can_relocate(const struct instruction *instruction);
size_t x86_relocated_size(const struct instruction *instruction);
// A direct branch goes to `target`. A call pushes its original return address, and so comes back to the
// original.
void x86_relocate(struct code *code, const uint8_t *bytes, const struct instruction *instruction,
		  uint64_t address, uint64_t target);
