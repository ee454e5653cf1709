// address_map.h: a number for each byte of an address space; 0 until it is painted.
//
// It is a radix tree in which an entry that is all of one number has no node below it. Copies share their
// nodes until they change, so a fork costs nothing.
#pragma once

#include <stdint.h>

#include "base/vec.h"

enum { ADDRESS_LEVELS = 4, ADDRESS_NODE = 1U << 31 };

// The nodes of all maps. Zeroed, it is empty.
struct address_nodes {
	VEC(uint32_t) words; // A node's entries follow the count of its users.
	uint32_t unused[ADDRESS_LEVELS];
};

// A map is its root entry: a number, or ADDRESS_NODE and the position of a node.
typedef uint32_t address_map_t;

// The bits of an address that each level takes lie between two of these.
static const uint8_t address_shifts[ADDRESS_LEVELS + 1] = { 48, 32, 16, 4, 0 };

static inline uint32_t address_map_at(const struct address_nodes *nodes, address_map_t entry,
				      uint64_t address)
{
#pragma GCC unroll 4
	for (unsigned level = 0; level < ADDRESS_LEVELS; level++) {
		if (!(entry & ADDRESS_NODE))
			break;
		uint64_t within = address & ((1ULL << address_shifts[level]) - 1);
		entry = nodes->words.items[entry - ADDRESS_NODE + (within >> address_shifts[level + 1])];
	}
	return entry;
}

void address_map_paint(struct address_nodes *nodes, address_map_t *map, uint64_t start, uint64_t size,
		       uint32_t number);
address_map_t address_map_copy(struct address_nodes *nodes, address_map_t map);
void address_map_free(struct address_nodes *nodes, address_map_t map);
