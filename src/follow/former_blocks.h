// former_blocks.h: the blocks of earlier recordings in a process. For follow/ only.
//
// A sleeper's gs can be neither read nor changed, so a block that it may lead to must stay mapped, as
// scratch. That is the last one that the thread took, or if it took none, any that was there when it was
// born.
#pragma once

#include "base/map.h"
#include "patch/freeze.h"

// Of a process's threads: when each was born, and its id as the process knows it. Reading that would make a
// stop long.
typedef struct map births_t;

births_t births_read(pid_t pid);
// The time that they are given in.
uint32_t births_now(void);

// Takes the stopped threads off their blocks, and sorts all blocks into the agent's former ones and those
// that it is to unmap. Fails if a thread's gs is the program's own.
struct error *former_blocks_sort(struct frozen *frozen, uint64_t agent, const births_t *births);
