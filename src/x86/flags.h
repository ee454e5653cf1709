// flags.h: what an instruction does with the six arithmetic flags, as far as its opcode tells.
#pragma once

#include "x86/instruction.h"

enum flags_use {
	FLAGS_UNREAD,      // it reads none, and may write some
	FLAGS_OVERWRITTEN, // it reads none, and writes all
	FLAGS_NEEDED,      // it may read some, or goes elsewhere
};

enum flags_use x86_flags_use(const struct instruction *instruction);
