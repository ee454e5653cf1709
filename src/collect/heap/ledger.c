#include "collect/heap/ledger.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <sys/user.h>

#include "base/invariant.h"
#include "base/search.h"

// A mapping keeps its chance when it is cut or grown.
struct entry {
	struct block block;
	double tally_chance, stack_chance;
	double freed_s;
	bool is_mapping;
};

static double chance(const struct block *block, uint64_t distance)
{
	return block->verdict.distance
		       ? -expm1(-(double)MAX(block_weight(block->size), 1) / (double)MAX(distance, 1))
		       : 1;
}

static struct entry entry_for(struct block block)
{
	return (struct entry){ block, chance(&block, block.verdict.distance / TALLIES_A_STACK),
			       chance(&block, block.verdict.distance) };
}

static void add(struct estimate *sum, double amount, double chance, int sign)
{
	sum->value += sign * amount / chance;
	sum->variance += sign * (amount / chance) * (amount / chance) * (1 - chance);
}

static void hold(struct holding *holding, double bytes, double chance, int sign)
{
	if (chance == 1)
		holding->certain += sign * bytes;
	else if (holding->samples += sign)
		add(&holding->sampled, bytes, chance, sign);
	else
		holding->sampled = (struct estimate){ 0 };
}

static struct estimate held(const struct holding *holding)
{
	return (struct estimate){ holding->certain + fmax(holding->sampled.value, 0),
				  fmax(holding->sampled.variance, 0) };
}

const struct block *ledger_block_at(const struct heap_ledger *ledger, uint64_t address)
{
	enum { ALIGNMENT = 8, REACH = 16384 };
	const struct entry *entry = NULL;
	for (uint64_t back = address % ALIGNMENT; !entry && back < REACH; back += ALIGNMENT)
		entry = map_pointer(&ledger->blocks, address - back);
	vec_each (mapping, &ledger->mappings)
		entry = !entry && address - mapping->block.address < mapping->block.size ? mapping : entry;
	return entry && address - entry->block.address < entry->block.size ? &entry->block : NULL;
}

double ledger_bytes(const struct heap_ledger *ledger)
{
	return held(&ledger->parts[WHOLE_HEAP].live).value;
}

// A site that has not changed since the peak still holds what it did then. So a new peak copies nothing.
struct estimate site_peak(const struct heap_ledger *ledger, const struct heap_site *site, enum heap_part part)
{
	const struct site_part *own = &site->parts[part];
	return own->peak_number == ledger->parts[part].peak_number ? own->at_peak : held(&own->live);
}

static struct holding *holding_to_change(const struct heap_ledger *ledger, struct heap_site *site,
					 enum heap_part part)
{
	site->parts[part].at_peak = site_peak(ledger, site, part);
	site->parts[part].peak_number = ledger->parts[part].peak_number;
	return &site->parts[part].live;
}

struct estimate site_unfreed(const struct heap_site *site)
{
	struct estimate live = held(&site->parts[WHOLE_HEAP].live);
	return (struct estimate){ live.value + site->abandoned.value,
				  live.variance + site->abandoned.variance };
}

struct heap_site *ledger_site(struct heap_ledger *ledger, int64_t stack, int64_t holder)
{
	INVARIANT((uint64_t)(stack | holder) <= UINT32_MAX);
	struct map_entry *entry = map_insert(&ledger->sites, (uint64_t)stack << 32 | (uint32_t)holder);
	if (!entry->pointer)
		*(struct heap_site *)(entry->pointer = ecalloc(1, sizeof(struct heap_site))) =
			(struct heap_site){ stack, holder };
	return entry->pointer;
}

static void add_to_course(struct heap_ledger *ledger, struct heap_site *site, double time,
			  course_amounts_t amounts)
{
	if (site && ledger->course)
		course_add(ledger->course, &site->course,
			   (struct series_key){ { site->stack, site->holder } }, time, amounts);
}

// What comes back after part of it, or all, was freed does so at that time.
static void change_live(struct heap_ledger *ledger, const struct entry *entry, int sign)
{
	const struct block *block = &entry->block;
	add_to_course(
		ledger, block->site, fmax(block->born_s, entry->freed_s),
		(course_amounts_t){ [COURSE_GROWTH] = sign * (double)block->size / entry->stack_chance });
	for (enum heap_part part = 0; part < (entry->is_mapping ? BLOCKS_ALONE : HEAP_PARTS); part++) {
		if (block->verdict.marks & MARK_TALLY)
			hold(&ledger->parts[part].live, (double)block->size, entry->tally_chance, sign);
		if (block->site)
			hold(holding_to_change(ledger, block->site, part), (double)block->size,
			     entry->stack_chance, sign);
	}
}

static void begin_life(struct heap_ledger *ledger, const struct entry *entry)
{
	const struct block *block = &entry->block;
	change_live(ledger, entry, 1);
	ledger->calls += block->verdict.marks & MARK_TALLY ? 1 / entry->tally_chance : 0;
	for (struct ledger_part *part = ledger->parts; part < ledger->parts + HEAP_PARTS; part++)
		if (held(&part->live).value > part->peak_bytes)
			*part = (struct ledger_part){ part->live, held(&part->live).value, block->born_s,
						      part->peak_number + 1 };
	struct heap_site *site = block->site;
	if (!site)
		return;
	site->samples++;
	site->step =
		fmax(site->step,
		     entry->stack_chance < 1 ? (double)block_weight(block->size) / entry->stack_chance : 0);
	add(&site->allocations, 1, entry->stack_chance, 1);
	add(&site->allocated, (double)block->size, entry->stack_chance, 1);
	add_to_course(ledger, site, block->born_s,
		      (course_amounts_t){ [COURSE_ALLOCATIONS] = 1 / entry->stack_chance,
					  [COURSE_ALLOCATED] = (double)block->size / entry->stack_chance });
}

static void count_death(struct heap_ledger *ledger, const struct entry *entry, int sign)
{
	struct heap_site *site = entry->block.site;
	double lifetime = fmax(entry->freed_s - entry->block.born_s, 0);
	if (!site)
		return;
	site->freed += sign / entry->stack_chance;
	site->lifetimes_s += sign * lifetime / entry->stack_chance;
	if (lifetime >= SHORT_LIFE_S)
		return;
	add(&site->short_lived, 1, entry->stack_chance, sign);
	add_to_course(ledger, site, entry->freed_s,
		      (course_amounts_t){ [COURSE_SHORT_LIVED] = sign / entry->stack_chance });
}

// The caller frees it.
static struct entry *end_life(struct heap_ledger *ledger, uint64_t address, double time)
{
	struct entry *entry = map_pointer(&ledger->blocks, address);
	if (!entry)
		return NULL;
	map_remove(&ledger->blocks, address);
	entry->freed_s = time;
	change_live(ledger, entry, -1);
	count_death(ledger, entry, 1);
	return entry;
}

void ledger_free(struct heap_ledger *ledger, uint64_t address, double time)
{
	free(end_life(ledger, address, time));
}

// If the address is taken, its block was released in a way that tare does not know.
void ledger_allocate(struct heap_ledger *ledger, struct block block)
{
	ledger_free(ledger, block.address, block.born_s);
	struct entry *entry = map_insert(&ledger->blocks, block.address)->pointer =
		ecalloc(1, sizeof(*entry));
	*entry = entry_for(block);
	begin_life(ledger, entry);
}

void ledger_begin_move(struct heap_ledger *ledger, uint32_t thread, uint64_t address, double time)
{
	struct entry *entry = end_life(ledger, address, time);
	if (!entry)
		return;
	struct map_entry *last = map_insert(&ledger->moving, thread);
	free(last->pointer);
	last->pointer = entry;
}

void ledger_undo_move(struct heap_ledger *ledger, uint32_t thread, uint64_t address)
{
	struct entry *entry = map_pointer(&ledger->moving, thread);
	if (!entry || entry->block.address != address || map_find(&ledger->blocks, address))
		return;
	map_remove(&ledger->moving, thread);
	map_insert(&ledger->blocks, address)->pointer = entry;
	change_live(ledger, entry, 1);
	count_death(ledger, entry, -1);
}

static uint64_t end_of(uint64_t address, uint64_t size)
{
	return roundup(address + size, PAGE_SIZE);
}

// The index of the first that ends after the address.
static size_t find_mapping(const struct heap_ledger *ledger, uint64_t address)
{
	const struct entry *mappings = ledger->mappings.items;
	return COUNT_LEADING(i, ledger->mappings.count,
			     end_of(mappings[i].block.address, mappings[i].block.size) <= address);
}

static void insert_mapping(struct heap_ledger *ledger, struct entry entry)
{
	size_t index = find_mapping(ledger, entry.block.address);
	vec_push(&ledger->mappings, entry);
	struct entry *at = ledger->mappings.items + index;
	memmove(at + 1, at, (ledger->mappings.count - 1 - index) * sizeof(*at));
	*at = entry;
}

// Gives whether there was such a piece.
static bool keep_piece(struct heap_ledger *ledger, struct entry entry, uint64_t start, uint64_t end)
{
	if (start >= end)
		return false;
	entry.block.address = start;
	entry.block.size = end - start;
	insert_mapping(ledger, entry);
	change_live(ledger, &entry, 1);
	return true;
}

void ledger_unmap(struct heap_ledger *ledger, uint64_t address, uint64_t size, double time)
{
	uint64_t end = address % PAGE_SIZE ? 0 : end_of(address, size);
	for (size_t index; address < end &&
			   (index = find_mapping(ledger, address)) < ledger->mappings.count &&
			   ledger->mappings.items[index].block.address < end;) {
		struct entry *at = ledger->mappings.items + index, entry = *at;
		memmove(at, at + 1, (--ledger->mappings.count - index) * sizeof(*at));
		entry.freed_s = time;
		change_live(ledger, &entry, -1);
		bool has_head = keep_piece(ledger, entry, entry.block.address, address);
		if (!keep_piece(ledger, entry, end, entry.block.address + entry.block.size) && !has_head)
			count_death(ledger, &entry, 1);
	}
}

static void add_mapping(struct heap_ledger *ledger, struct entry entry)
{
	if (entry.block.address % PAGE_SIZE ||
	    end_of(entry.block.address, entry.block.size) <= entry.block.address)
		return;
	ledger_unmap(ledger, entry.block.address, entry.block.size, entry.block.born_s);
	entry.is_mapping = true;
	insert_mapping(ledger, entry);
	begin_life(ledger, &entry);
}

void ledger_map(struct heap_ledger *ledger, struct block mapping)
{
	add_mapping(ledger, entry_for(mapping));
}

void ledger_remap(struct heap_ledger *ledger, uint64_t address, uint64_t size, struct block moved)
{
	size_t index = find_mapping(ledger, address);
	if (index == ledger->mappings.count || ledger->mappings.items[index].block.address > address || !size)
		return;
	struct entry entry = ledger->mappings.items[index];
	ledger_unmap(ledger, address, size, moved.born_s);
	moved.site = entry.block.site;
	moved.verdict = entry.block.verdict;
	entry.block = moved;
	add_mapping(ledger, entry);
}

static void drop_blocks(struct heap_ledger *ledger)
{
	drop_map_and_values(&ledger->blocks);
	drop_map_and_values(&ledger->moving);
	vec_free(&ledger->mappings);
}

void ledger_exec(struct heap_ledger *ledger, double time)
{
	map_each (entry, &ledger->sites) {
		struct heap_site *site = entry->pointer;
		site->abandoned = site_unfreed(site);
		add_to_course(
			ledger, site, time,
			(course_amounts_t){ [COURSE_GROWTH] = -held(&site->parts[WHOLE_HEAP].live).value });
		for (enum heap_part part = 0; part < HEAP_PARTS; part++)
			*holding_to_change(ledger, site, part) = (struct holding){ 0 };
	}
	for (enum heap_part part = 0; part < HEAP_PARTS; part++)
		ledger->parts[part].live = (struct holding){ 0 };
	drop_blocks(ledger);
}

void drop_heap_ledger(struct heap_ledger *ledger)
{
	drop_blocks(ledger);
	drop_map_and_values(&ledger->sites);
}
