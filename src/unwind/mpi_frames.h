// mpi_frames.h: folds what an MPI library does into the routine that was called.
#pragma once

#include "unwind/sample.h"

// A stack on which MPI has called the program back, as for a reduction of its own, stays whole.
void fold_mpi_frames(struct call_stack *stack);
