#include "patch/detour.h"

// A system call that will restart needs the `syscall` itself, which in a hook is the last to stand for its
// address.
static void enter_trampoline(const struct area *area, const struct site *site, uint32_t trampoline,
			     struct frozen_thread *thread)
{
	unsigned rewind = will_restart_syscall(thread) ? SYSCALL_SIZE : 0;
	uint64_t pc = thread->registers.rip - rewind, into = pc - area->place.bias - site->address;
	if (into >= site->moved || (!into && !rewind))
		return;
	const struct code_map_entry *entry = code_map_find(area->map.items, area->map.count, trampoline);
	const struct code_map_entry *end = area->map.items + area->map.count;
	for (unsigned i = 0; i < site->instructions + 2U && entry < end; i++, entry++)
		if (entry->key % 2 == 0 && area->place.address + entry->original == pc) {
			thread->registers.rip = area->place.address + entry->key / 2 + rewind;
			if (!rewind)
				return;
		}
}

void detour_into_area(const struct area *area, enum patches which, struct frozen *frozen)
{
	const struct plan *plan = area->plan;
	vec_each (thread, &frozen->threads) {
		if (thread->registers.rip - area->place.bias - plan->survey.low >
		    plan->survey.high - plan->survey.low)
			continue;
		for (size_t i = 0; which & PATCH_HOOKS && i < area->syscall_code.count; i++)
			enter_trampoline(area, &plan->syscalls.items[i].site, area->syscall_code.items[i],
					 thread);
		for (size_t i = 0; i < area->probe_code.count; i++)
			if (which & (plan->probes.items[i].permanent ? PATCH_HOOKS : PATCH_PROBES))
				enter_trampoline(area, &plan->probes.items[i].entry,
						 area->probe_code.items[i], thread);
	}
}

static void leave_island(const struct area *area, const struct site *site, struct frozen *frozen)
{
	vec_each (thread, &frozen->threads)
		if (site->island && thread->registers.rip == site->island + area->place.bias)
			thread->registers.rip = site->address + area->place.bias;
}

void detour_off_islands(const struct area *area, struct frozen *frozen)
{
	vec_each (probe, &area->plan->probes)
		leave_island(area, &probe->entry, frozen);
	vec_each (window, &area->plan->windows)
		leave_island(area, &window->site, frozen);
}
