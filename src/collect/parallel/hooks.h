// hooks.h: which functions of MPI libraries and OpenMP runtimes are intercepted.
#pragma once

#include "follow/follower.h"

struct parallel_hooks {
	struct interceptor interceptor;
	struct follower *follower;
	bool are_in; // somewhere; the main thread sets it
	bool has_llvm_runtime;
};

void parallel_hooks_init(struct parallel_hooks *hooks, struct follower *follower);
// As MPI_Send.
const char *mpi_routine_name(unsigned routine);
