// syscall_sites.h: finds the system calls by which a module starts threads, processes and programs.
//
// Hooking the instructions, not libc's functions, serves static programs and other runtimes alike, and
// leaves signals and thread creation at full speed, as staying under ptrace would not.
#pragma once

#include "patch/site.h"

struct syscall_site {
	struct site site;
	uint64_t syscall; // the instruction: among those that the site moves, or the first after them
	bool for_loader;  // the dynamic loader's close or munmap
};

typedef VEC(struct syscall_site) syscall_sites_t;

syscall_sites_t find_syscall_sites(struct survey *survey, bool is_loader);
