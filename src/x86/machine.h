// machine.h: the processor's registers, numbered as instructions encode them. Freestanding.
#pragma once

enum x86_register { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15, NO_REG };

enum { SYSCALL_SIZE = 2 }; // of the instruction
