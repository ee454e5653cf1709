// openmp.h: the handler of OpenMP's runtimes, GCC's and LLVM's.
#pragma once

#include "target/agent/call.h"

#pragma GCC visibility push(hidden)

bool before_openmp(struct call *call);
void after_openmp(struct call *call);

#pragma GCC visibility pop
