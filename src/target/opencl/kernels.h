// kernels.h: kernels and their launches.
#pragma once

#include "target/opencl/layer.h"

// Sets the command's name and sizes, from the arguments of a call that has succeeded.
void kernel_describe(struct command_record *command, cl_kernel kernel, cl_uint dimensions,
		     const size_t *global, const size_t *local);
