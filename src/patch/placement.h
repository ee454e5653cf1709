// placement.h: a plan carried out in a process, through its /proc/PID/mem.
#pragma once

#include "launch/proc.h"
#include "patch/area.h"
#include "patch/freeze.h"

bool remote_read(int memory, uint64_t address, void *bytes, size_t size);
bool remote_write(int memory, uint64_t address, const void *bytes, size_t size);

// A free range for an area within reach of the module from `low` to `high`, or 0.
uint64_t find_room_near(const struct mappings *mappings, uint64_t low, uint64_t high, uint64_t size);

// Builds the area, which the process has mapped, and writes it. No patch leads there yet.
struct error *place_area(int memory, struct area *area, struct plan *plan, const struct agent_image *agent,
			 struct area_place place);
enum patches { PATCH_HOOKS = 1, PATCH_PROBES = 2, PATCH_ALL = 3 };

// Writes the hooks, the entry probes or both. No thread may be within any of them. Code that differs from the
// file's is left alone; gives the number of such patches.
size_t place_patches(int memory, const struct area *area, enum patches which);
// Restores every byte of the module. No thread may be on an island.
void remove_patches(int memory, const struct area *area);
// Writes the trampolines of window sites from number `*written` on, and updates it.
bool place_windows(int memory, struct area *area, size_t *written);

// A site's jump, and what it covers. Changing between the two is safe as site.h says.
struct toggle {
	uint64_t address;
	uint8_t size, on[LONG_JUMP], off[LONG_JUMP];
};

struct toggle area_toggle(const struct area *area, uint32_t index, const struct site *site);
// False, and no change, if the bytes there are neither of the two.
bool toggle_set(const struct frozen *frozen, const struct toggle *toggle, bool on);
// For a probe that cannot be taken out: makes its trampoline skip the count, or count again.
bool set_muted(const struct frozen *frozen, const struct area *area, uint32_t probe, bool muted);
