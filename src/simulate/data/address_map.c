#include "simulate/data/address_map.h"

#include <sys/param.h>

static uint32_t fanout(unsigned level)
{
	return 1U << (address_shifts[level] - address_shifts[level + 1]);
}

static uint32_t *entries_of(const struct address_nodes *nodes, uint32_t node)
{
	return &nodes->words.items[node - ADDRESS_NODE];
}

address_map_t address_map_copy(struct address_nodes *nodes, address_map_t map)
{
	if (map & ADDRESS_NODE)
		entries_of(nodes, map)[-1]++;
	return map;
}

static void let_go(struct address_nodes *nodes, uint32_t entry, unsigned level)
{
	if (!(entry & ADDRESS_NODE) || --entries_of(nodes, entry)[-1])
		return;
	uint32_t *entries = entries_of(nodes, entry);
	for (uint32_t i = 0; i < fanout(level); i++)
		let_go(nodes, entries[i], level + 1);
	entries[0] = nodes->unused[level];
	nodes->unused[level] = entry;
}

void address_map_free(struct address_nodes *nodes, address_map_t map)
{
	let_go(nodes, map, 0);
}

// A node that means the same as the entry, and has no other user. 0 if the positions are used up.
static uint32_t own_node(struct address_nodes *nodes, uint32_t entry, unsigned level)
{
	if (entry & ADDRESS_NODE && entries_of(nodes, entry)[-1] == 1)
		return entry;
	uint32_t node = nodes->unused[level];
	if (node) {
		nodes->unused[level] = entries_of(nodes, node)[0];
	} else if (nodes->words.count + fanout(level) < ADDRESS_NODE) {
		node = ADDRESS_NODE + nodes->words.count + 1;
		nodes->words.count += fanout(level) + 1;
		vec_reserve(&nodes->words, nodes->words.count);
	} else {
		return 0;
	}
	uint32_t *entries = entries_of(nodes, node);
	entries[-1] = 1;
	for (uint32_t i = 0; i < fanout(level); i++)
		entries[i] =
			entry & ADDRESS_NODE ? address_map_copy(nodes, entries_of(nodes, entry)[i]) : entry;
	let_go(nodes, entry, level);
	return node;
}

// From `first` to `last` within what the entry covers. Returns the new entry.
static uint32_t paint(struct address_nodes *nodes, uint32_t entry, unsigned level, uint64_t first,
		      uint64_t last, uint32_t number)
{
	if (entry == number || last - first + 1 == 1ULL << address_shifts[level]) {
		let_go(nodes, entry, level);
		return number;
	}
	uint32_t node = own_node(nodes, entry, level);
	if (!node)
		return entry;
	unsigned shift = address_shifts[level + 1];
	uint64_t part = (1ULL << shift) - 1;
	for (uint64_t i = first >> shift, end = last >> shift; i <= end; i++, first = 0) {
		uint32_t below = entries_of(nodes, node)[i];
		uint64_t from = first & part, to = i == end ? last & part : part;
		if (below & ADDRESS_NODE || to - from != part)
			below = paint(nodes, below, level + 1, from, to, number);
		else
			below = number;
		entries_of(nodes, node)[i] = below;
	}
	return node;
}

void address_map_paint(struct address_nodes *nodes, address_map_t *map, uint64_t start, uint64_t size,
		       uint32_t number)
{
	uint64_t end = 1ULL << address_shifts[0];
	if (size && start < end)
		*map = paint(nodes, *map, 0, start, start + MIN(size, end - start) - 1, number);
}
