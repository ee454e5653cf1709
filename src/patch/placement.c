#include "patch/placement.h"

#include <sys/param.h>

enum { PAGE = 4096, LONGEST_RUN = 64 * PAGE };

bool remote_read(int memory, uint64_t address, void *bytes, size_t size)
{
	return pread(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool remote_write(int memory, uint64_t address, const void *bytes, size_t size)
{
	return pwrite(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

// Below the module is best: above a program lies its heap, and above the libraries the stack. A program at a
// fixed low address may have no room below; then as far above as a jump reaches.
uint64_t find_room_near(const struct mappings *mappings, uint64_t low, uint64_t high, uint64_t size)
{
	const uint64_t reach = 0x7f000000,
		       lowest = 0x100000; // A null pointer with an offset must still fault.
	uint64_t below = 0, above = 0, gap_start = lowest;
	vec_each (mapping, &mappings->list) {
		uint64_t top = MIN(mapping->start, (low + reach) & -PAGE), address = top - size;
		if (top >= gap_start + size && top <= low && high - address < reach)
			below = address;
		else if (top >= gap_start + size && address >= high && low < reach)
			above = address;
		gap_start = MAX(mapping->end, lowest);
	}
	return below ? below : above;
}

static bool write_map(int memory, const struct area *area, size_t first)
{
	return remote_write(memory,
			    area->place.address + area->layout.map_at + first * sizeof(*area->map.items),
			    area->map.items + first, (area->map.count - first) * sizeof(*area->map.items));
}

struct error *place_area(int memory, struct area *area, struct plan *plan, const struct agent_image *agent,
			 struct area_place place)
{
	scoped(code) struct code code = { 0 };
	TRY(area_build(area, plan, agent, place, &code));
	size_t used = area->map.count;
	memset(area->map.items + used, 0xff, (area->layout.map_count - used) * sizeof(*area->map.items));
	area->map.count = area->layout.map_count;
	bool written = remote_write(memory, code.origin, code.bytes.items, code.bytes.count) &&
		       write_map(memory, area, 0);
	area->map.count = used;
	return written ? NULL : error_new("this system does not let tare write code through /proc/PID/mem");
}

static struct toggle jump_at(const struct area *area, uint64_t address, unsigned size, uint64_t target)
{
	struct toggle jump = { .address = address + area->place.bias, .size = size };
	int32_t distance = (int32_t)(target - jump.address - size);
	jump.on[0] = size == SHORT_JUMP ? 0xeb : 0xe9;
	memcpy(jump.on + 1, &distance, size - 1);
	const uint8_t *original = image_bytes_at(area->plan->image, address, size);
	if (original)
		memcpy(jump.off, original, size);
	return jump;
}

static struct toggle island_jump(const struct area *area, const struct site *site, uint32_t trampoline)
{
	return jump_at(area, site->island, LONG_JUMP, area->place.address + trampoline);
}

static struct toggle site_jump(const struct area *area, const struct site *site, uint32_t trampoline)
{
	return jump_at(area, site->address, site_patch_size(site),
		       site->island ? site->island + area->place.bias : area->place.address + trampoline);
}

struct toggle area_toggle(const struct area *area, uint32_t index, const struct site *site)
{
	const struct probe *probe = &area->plan->probes.items[index];
	return site_jump(area, site,
			 site == &probe->entry ? area->probe_code.items[index]
					       : area->window_code.items[probe->window - 1]);
}

typedef VEC(struct toggle) toggles_t;

static int by_address(const void *a, const void *b)
{
	return ORDER(((const struct toggle *)a)->address, ((const struct toggle *)b)->address);
}

// One read and one write for each run of pages: a call for each patch would take several times as long.
static size_t write_patches(int memory, toggles_t *patches, bool on)
{
	vec_sort(patches, by_address);
	scoped(mem) uint8_t *run = ecalloc(LONGEST_RUN + LONG_JUMP, 1);
	size_t skipped = 0;
	for (size_t first = 0, end; first < patches->count; first = end) {
		const struct toggle *patch = patches->items;
		uint64_t start = patch[first].address;
		for (end = first + 1; end < patches->count && patch[end].address - start < LONGEST_RUN &&
				      patch[end].address / PAGE <= patch[end - 1].address / PAGE + 1;)
			end++;
		size_t size = 0;
		for (size_t i = first; i < end; i++)
			size = MAX(size, patch[i].address + patch[i].size - start);
		bool read = remote_read(memory, start, run, size);
		for (size_t i = first; i < end; i++) {
			uint8_t *bytes = run + (patch[i].address - start);
			if (read && !memcmp(bytes, on ? patch[i].off : patch[i].on, patch[i].size))
				memcpy(bytes, on ? patch[i].on : patch[i].off, patch[i].size);
			else
				skipped++;
		}
		if (read)
			remote_write(memory, start, run, size);
	}
	return skipped;
}

struct patch_lists {
	toggles_t islands, sites;
};

static void drop_patch_lists(struct patch_lists *lists)
{
	vec_free(&lists->islands);
	vec_free(&lists->sites);
}

static void list_site(struct patch_lists *lists, const struct area *area, const struct site *site,
		      uint32_t trampoline)
{
	if (site->island)
		vec_push(&lists->islands, island_jump(area, site, trampoline));
	vec_push(&lists->sites, site_jump(area, site, trampoline));
}

static struct patch_lists list_patches(const struct area *area, enum patches which)
{
	const struct plan *plan = area->plan;
	struct patch_lists lists = { 0 };
	for (size_t i = 0; which & PATCH_HOOKS && i < plan->syscalls.count; i++)
		list_site(&lists, area, &plan->syscalls.items[i].site, area->syscall_code.items[i]);
	for (size_t i = 0; i < plan->probes.count; i++)
		if (which & (plan->probes.items[i].permanent ? PATCH_HOOKS : PATCH_PROBES))
			list_site(&lists, area, &plan->probes.items[i].entry, area->probe_code.items[i]);
	return lists;
}

// Islands come first and go last, so that the code is sound at every moment, should tare die.
size_t place_patches(int memory, const struct area *area, enum patches which)
{
	scoped(patch_lists) struct patch_lists lists = list_patches(area, which);
	return write_patches(memory, &lists.islands, true) ?: write_patches(memory, &lists.sites, true);
}

void remove_patches(int memory, const struct area *area)
{
	scoped(patch_lists) struct patch_lists lists = list_patches(area, PATCH_ALL);
	for (size_t i = 0; i < area->window_code.count; i++)
		list_site(&lists, area, &area->plan->windows.items[i].site, area->window_code.items[i]);
	write_patches(memory, &lists.sites, false);
	write_patches(memory, &lists.islands, false);
}

bool place_windows(int memory, struct area *area, size_t *written)
{
	const struct plan *plan = area->plan;
	if (*written == plan->windows.count)
		return true;
	// Processes share an area after a fork, so it may be ahead of this one: build from where this one
	// stands.
	if (*written < area->window_code.count) {
		area->code_end = area->window_code.items[*written];
		area->window_code.count = *written;
		while (area->map.items[area->map.count - 1].key / 2 >= area->code_end)
			area->map.count--;
	}
	size_t first_entry = area->map.count;
	scoped(code) struct code code = { 0 };
	scoped(error) struct error *error = area_extend(area, &code);
	if (error || !remote_write(memory, code.origin, code.bytes.items, code.bytes.count) ||
	    !write_map(memory, area, first_entry))
		return false;
	for (; *written < plan->windows.count; ++*written) {
		const struct site *site = &plan->windows.items[*written].site;
		if (!site->island)
			continue;
		struct toggle island = island_jump(area, site, area->window_code.items[*written]);
		if (!remote_write(memory, island.address, island.on, island.size))
			return false;
	}
	return true;
}

bool toggle_set(const struct frozen *frozen, const struct toggle *toggle, bool on)
{
	uint8_t found[LONG_JUMP];
	if (frozen->memory < 0 || !remote_read(frozen->memory, toggle->address, found, toggle->size))
		return false;
	const uint8_t *wanted = on ? toggle->on : toggle->off, *other = on ? toggle->off : toggle->on;
	if (memcmp(found, other, toggle->size) != 0)
		return !memcmp(found, wanted, toggle->size);
	return remote_write(frozen->memory, toggle->address, wanted, toggle->size);
}

bool set_muted(const struct frozen *frozen, const struct area *area, uint32_t probe, bool muted)
{
	struct toggle skip = { .address = area_count_address(area, probe),
			       .size = SHORT_JUMP,
			       .on = { 0xeb, COUNT_SIZE - SHORT_JUMP },
			       .off = { 0x65, 0x48 } };
	return toggle_set(frozen, &skip, muted);
}
