// running.h: a process that tare did not start.
#pragma once

#include <sys/types.h>

#include "launch/program.h"

// Fails, naming the setting or the right that is missing, if tare may not profile it.
struct error *program_of_process(pid_t pid, struct program *program);
