// argument.h: gives a program one more argument, at the moment of its exec.
#pragma once

#include <sys/types.h>

#include "base/error.h"

// The thread has stopped at its exec, under ptrace. The argument goes first, unless it is there already.
// /proc/PID/cmdline does not show it. After an error the program is as it was.
struct error *argument_insert(pid_t pid, const char *argument);
