// peek.h: reads a thread's memory from outside, without stopping it.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

// As many of the bytes as can be read in a row.
size_t peek_memory(pid_t tid, uint64_t address, void *bytes, size_t size);
