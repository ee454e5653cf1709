// transfers.h: system calls that transfer all that they are asked to, unless something interrupts them.
#pragma once

#include <sys/user.h>

#include "patch/code_cave.h"

// The thread has just made a call. If that fell short, turns its arguments into those for the rest, and fills
// in `resumption`, which will lie at `address`.
bool transfer_plan_rest(pid_t tid, int memory, struct user_regs_struct *registers,
			struct resumption *resumption, uint64_t address);
// Whether that call can fall short at all.
bool is_transfer(const struct user_regs_struct *registers);
