#include "patch/toggle.h"

#include <sys/param.h>
#include <sys/user.h>

#include "base/search.h"

enum { LONGEST_RUN = 64 * PAGE_SIZE, IGNORED_PREFIX = 0x2e };

// Bytes to replace.
struct edit {
	uint64_t address;
	uint8_t size, old[LONGEST_PATCH], new[LONGEST_PATCH];
	struct toggle *toggle;
};

typedef VEC(struct edit) edits_t;

static const struct patch *patch_of(const struct toggle *toggle)
{
	return &toggle->plan->patches.items[toggle->patch];
}

static uint64_t start_of(const struct toggle *toggle)
{
	const struct patch *patch = patch_of(toggle);
	return patch->socket ? toggle->place.area + patch->socket : patch->site.address + toggle->place.bias;
}

// Between the file's bytes and one instruction of that size, which leads to `target`.
static struct edit edit_for(struct toggle *toggle, uint64_t address, unsigned size, uint8_t opcode,
			    uint64_t target)
{
	struct edit edit = { .address = address + toggle->place.bias, .size = size, .toggle = toggle };
	uint8_t *in = toggle->wanted ? edit.new : edit.old, *out = toggle->wanted ? edit.old : edit.new;
	unsigned prefixes = size - MIN(size, LONG_JUMP);
	int32_t distance = (int32_t)(target - edit.address - size);
	memset(in, IGNORED_PREFIX, prefixes);
	in[prefixes] = opcode;
	memcpy(in + prefixes + 1, &distance, size - prefixes - 1);
	static const uint8_t empty_socket[] = { EMPTY_SOCKET };
	const uint8_t *original =
		patch_of(toggle)->socket ? empty_socket : image_bytes_at(toggle->plan->image, address, size);
	if (original)
		memcpy(out, original, size);
	return edit;
}

static struct edit island_edit(struct toggle *toggle)
{
	const struct patch *patch = patch_of(toggle);
	return edit_for(toggle, patch->site.island, LONG_JUMP, 0xe9, toggle->place.area + patch->trampoline);
}

static struct edit site_edit(struct toggle *toggle)
{
	const struct patch *patch = patch_of(toggle);
	const struct site *site = &patch->site;
	if (site->island)
		return edit_for(toggle, site->address, SHORT_JUMP, 0xeb, site->island + toggle->place.bias);
	return edit_for(toggle, start_of(toggle) - toggle->place.bias, site->size,
			site->is_call ? 0xe8 : 0xe9, toggle->place.area + patch->trampoline);
}

static int by_address(const void *a, const void *b)
{
	return ORDER(((const struct edit *)a)->address, ((const struct edit *)b)->address);
}

// One read and one write for each run of pages: a call for each patch would take several times as long.
static void make_edits(struct frozen *frozen, edits_t *edits)
{
	vec_sort(edits, by_address);
	scoped(vec) VEC(uint8_t) run = { 0 };
	struct edit *all = edits->items;
	for (size_t first = 0, end; first < edits->count; first = end) {
		uint64_t start = all[first].address;
		for (end = first + 1; end < edits->count && all[end].address - start < LONGEST_RUN &&
				      all[end].address / PAGE_SIZE <= all[end - 1].address / PAGE_SIZE + 1;)
			end++;
		size_t size = all[end - 1].address + all[end - 1].size - start;
		vec_reserve(&run, size + LONGEST_PATCH);
		bool is_read = traps_read(&frozen->traps, frozen->memory, start, run.items, size),
		     has_changed = false;
		for (struct edit *edit = all + first; edit < all + end; edit++) {
			uint8_t *bytes = run.items + (edit->address - start);
			bool is_old = is_read && !memcmp(bytes, edit->old, edit->size);
			if (is_old)
				memcpy(bytes, edit->new, edit->size);
			has_changed |= is_old;
			edit->toggle->is_done = is_read && !memcmp(bytes, edit->new, edit->size);
		}
		if (has_changed && !traps_write(&frozen->traps, frozen->memory, start, run.items, size))
			for (struct edit *edit = all + first; edit < all + end; edit++)
				edit->toggle->is_done = false;
	}
}

static int by_start(const void *a, const void *b)
{
	return ORDER(start_of(a), start_of(b));
}

// The one that would overwrite the instruction at `pc` from before it, or the head of its loop; or NULL.
static struct toggle *covering(const toggles_t *toggles, uint64_t pc)
{
	size_t begun = COUNT_LEADING(i, toggles->count, start_of(&toggles->items[i]) < pc);
	struct toggle *toggle = begun ? &toggles->items[begun - 1] : NULL;
	const struct site *site = toggle && toggle->wanted ? &patch_of(toggle)->site : NULL;
	return site && pc < start_of(toggle) + MAX(site->size, site->is_loop ? site->moved : 0) ? toggle
												: NULL;
}

// A thread among the displaced instructions goes on at their copies. But there it would skip a patch's call.
static void detour(const toggles_t *toggles, struct frozen_thread *thread)
{
	unsigned rewind = will_restart_syscall(thread) ? SYSCALL_SIZE : 0;
	uint64_t pc = thread->registers.rip - rewind;
	struct toggle *toggle = covering(toggles, pc) ?: covering(toggles, thread->registers.rip);
	if (!toggle || !toggle->is_done)
		return;
	const struct patch *patch = patch_of(toggle);
	uint32_t copy =
		patch->site.is_call ? 0 : trampoline_find(toggle->plan, patch, pc - toggle->place.bias);
	toggle->is_done = copy;
	if (copy)
		frozen_move(thread, toggle->place.area + copy + rewind);
}

// Leaves `is_done` set for those that no thread is in the way of.
static void clear_the_way(toggles_t *toggles, struct frozen *frozen, bool parks_threads)
{
	bool splits = false;
	vec_each (toggle, toggles) {
		bool is_split = toggle->wanted && patch_of(toggle)->site.is_split;
		toggle->is_done = !(is_split && parks_threads);
		splits |= is_split;
	}
	if (!splits)
		return;
	scoped(vec) addresses_t fixed = frozen_fixed_addresses(frozen);
	vec_each (pc, &fixed) {
		struct toggle *toggle = covering(toggles, *pc);
		if (toggle)
			toggle->is_done = false;
	}
	vec_each (thread, &frozen->threads)
		detour(toggles, thread);
}

// Islands come first, so that the code is sound at every moment, should tare die.
void toggles_apply(toggles_t *toggles, struct frozen *frozen, bool parks_threads)
{
	vec_sort(toggles, by_start);
	clear_the_way(toggles, frozen, parks_threads);
	scoped(vec) edits_t edits = { 0 };
	vec_each (toggle, toggles)
		if (toggle->is_done && toggle->wanted && patch_of(toggle)->site.island)
			vec_push(&edits, island_edit(toggle));
	make_edits(frozen, &edits);
	edits.count = 0;
	vec_each (toggle, toggles)
		if (toggle->is_done)
			vec_push(&edits, site_edit(toggle));
	make_edits(frozen, &edits);
}

void toggles_clear_islands(const toggles_t *toggles, struct frozen *frozen)
{
	scoped(vec) edits_t edits = { 0 };
	scoped(vec) addresses_t interrupted = frozen_interrupted_addresses(frozen);
	vec_each (toggle, toggles) {
		if (!toggle->is_done || toggle->wanted || !patch_of(toggle)->site.island)
			continue;
		struct edit edit = island_edit(toggle);
		bool is_in_use = false;
		vec_each (pc, &interrupted)
			is_in_use |= *pc == edit.address;
		if (!is_in_use)
			vec_push(&edits, edit);
		vec_each (thread, &frozen->threads)
			if (thread->registers.rip == edit.address)
				frozen_move(thread, start_of(toggle));
	}
	make_edits(frozen, &edits);
}
