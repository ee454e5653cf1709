// memory.h: the program's buffers, images and shared virtual memory.
#pragma once

#include "target/opencl/layer.h"

// Sets the command's buffer, offset and READ_ONLY flag. A sub-buffer counts as part of its parent.
void memory_locate(struct command_record *command, cl_mem memory, size_t offset);
// Whether the address lies in memory from clSVMAlloc.
bool memory_is_shared(const void *address);
