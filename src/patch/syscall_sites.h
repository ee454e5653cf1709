// syscall_sites.h: finds the system calls by which a module starts threads, processes and programs, and those
// that its threads may sleep in.
//
// Hooking the instructions, not libc's functions, serves static programs and other runtimes alike, and
// leaves signals and thread creation at full speed, as staying under ptrace would not.
#pragma once

#include "patch/plan.h"

typedef VEC(struct patch) syscall_sites_t;

syscall_sites_t find_syscall_sites(struct code_scan *scan, bool is_loader);
