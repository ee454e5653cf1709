// area.h: a plan's trampolines, written into a process.
#pragma once

#include "launch/proc.h"
#include "patch/trampoline.h"

// In whole pages, most of which are never touched.
uint64_t area_size(const struct plan *plan);
// Where to ask the kernel for it first.
uint64_t area_hint(const struct plan *plan, uint64_t bias);
// The same while the program runs, and so may mean to map again what it has unmapped next to the module.
// `taken` is the size of the areas that were placed in this way before.
uint64_t area_aloof_hint(const struct plan *plan, uint64_t bias, uint64_t taken);
bool area_is_in_reach(const struct plan *plan, uint64_t bias, uint64_t area);
// A free range for it, or 0.
uint64_t area_find_room(const struct plan *plan, uint64_t bias, const struct mappings *mappings);

// Writes the trampolines of the patches from number `first` on. No patch leads there yet.
struct error *area_write(int memory, const struct plan *plan, struct place place, uint32_t first,
			 const struct agent_image *agent, uint64_t agent_base);
// Its two halves, of which only the second needs the process to be traced.
struct code area_emit(int memory, const struct plan *plan, struct place place, uint32_t first,
		      const struct agent_image *agent, uint64_t agent_base);
struct error *area_store(int memory, const struct plan *plan, struct place place, const struct code *code);
// For the agent's list.
struct agent_module area_describe(const struct plan *plan, struct place place);
