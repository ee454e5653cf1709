// ledger.h: the calling thread's ledger (wire/parallel_ledger.h), and its rows.
#pragma once

#include "target/agent/agent.h"
#include "wire/parallel_ledger.h"

#pragma GCC visibility push(hidden)

struct ledger *take_ledger(void);

// NULL if the thread is not measured.
static inline struct ledger *own_ledger(void)
{
	if (this_thread()->shared || agent->has_no_clock)
		return NULL;
	return (struct ledger *)this_thread()->parallel.ledger ?: take_ledger();
}

static inline uint32_t hash_of(uint64_t word)
{
	return word * 0x9e3779b97f4a7c15 >> 40;
}

// A key as it lies in a row. Built in registers, it spares the processor reading a word that was written in
// parts.
struct packed_key {
	uint64_t site, team, rest;
};

static inline struct packed_key pack(struct row_key key)
{
	return (struct packed_key){ key.site, key.team,
				    (uint32_t)key.peer | (uint64_t)key.routine << 32 |
					    (uint64_t)key.role << 48 | (uint64_t)key.size_class << 56 };
}

// The key's row, added if it is new; NULL if there is no room.
#define find_row(table, key)                                                                                 \
	((__typeof__(&(table)->rows[0]))find_row_in(                                                         \
		&(table)->count, (table)->index, (table)->rows, sizeof((table)->rows[0]),                    \
		sizeof((table)->rows) / sizeof((table)->rows[0]), pack(key)))

static inline void *find_row_in(uint32_t *count, uint32_t *index, void *rows, size_t size, uint32_t most,
				struct packed_key key)
{
	uint32_t hash = hash_of(key.site + key.team + (key.rest << 20 | key.rest >> 44));
	for (uint32_t tries = 0; tries < most; tries++) {
		uint32_t *slot = &index[(hash + tries) % (2 * most)];
		if (__builtin_expect(!*slot, 0)) {
			uint32_t used = *count;
			if (used >= most)
				break;
			struct packed_key *added = (void *)((char *)rows + used * size);
			*added = key;
			*slot = used + 1;
			__atomic_store_n(count, used + 1, __ATOMIC_RELEASE);
			return added;
		}
		struct packed_key *row = (void *)((char *)rows + (*slot - 1) % most * size);
		if (row->site == key.site && row->team == key.team && row->rest == key.rest)
			return row;
	}
	return NULL;
}

// How many events to let pass, so that those which are timed come some `wanted` ticks apart. It is random,
// lest it fall in step with the program.
uint32_t draw_gap(uint64_t noise, uint64_t wanted, uint64_t interval);

#pragma GCC visibility pop
