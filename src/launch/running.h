// running.h: processes that tare did not start.
#pragma once

#include "launch/proc.h"
#include "launch/program.h"

// Fails, with what would allow it, unless tare may attach to the process.
struct error *running_check(pid_t pid);
// Of those that it may attach to, the ones that descend from no other; and a message for each that it may
// not. Fails if that leaves none.
struct error *running_choose(const pids_t *wanted, pids_t *roots, strings_t *refusals);
struct program program_of_process(pid_t pid);
