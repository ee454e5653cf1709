// peek.h: reads a thread from outside, without stopping it.
#pragma once

#include "launch/proc.h"

// From the text of /proc/TID/syscall. False if it is running. Outside any system call the number is -1.
bool blocked_call_parse(const char *text, struct blocked_call *call);
// As many of the bytes as can be read in a row.
size_t peek_memory(pid_t tid, uint64_t address, void *bytes, size_t size);
