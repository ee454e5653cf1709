#include "target/translator/store.h"

#include "target/translator/own_memory.h"

enum {
	HOT_BYTES = 96 << 20,
	COLD_BYTES = 64 << 20,
	MAX_LINKS = 1 << 22,
	MAX_LOCATIONS = 1 << 22,
	TRACE_MOST_BYTES = 32 << 10,
	TRACE_MOST_ENTRIES = 256,
	HUGE_PAGE_BYTES = 2 << 20,
	LOOKUP_BYTES = LOOKUP_BUCKETS * sizeof(void *),
};

struct store store;

bool store_reserve(void)
{
	int data = PROT_READ | PROT_WRITE;
	store.base = own_reserve(HOT_BYTES + COLD_BYTES, data | PROT_EXEC);
	store.traces = own_reserve(MAX_TRACES * sizeof(struct trace), data);
	store.links = own_reserve(MAX_LINKS * sizeof(struct link), data);
	store.locations = own_reserve(MAX_LOCATIONS * sizeof(struct location), data);
	uint64_t room = (uint64_t)own_reserve(2UL * LOOKUP_BYTES, data);
	store.lookup = as_pointer((room + LOOKUP_BYTES - 1) & -(uint64_t)LOOKUP_BYTES);
	// Large programs miss the instruction TLB less with huge pages. Small ones never get that far.
	if (store.base)
		sys(SYS_madvise, store.base + HUGE_PAGE_BYTES / 2, HOT_BYTES - HUGE_PAGE_BYTES / 2,
		    MADV_HUGEPAGE);
	return store.base && store.traces && store.links && store.locations && store.lookup;
}

size_t store_bytes(void)
{
	return HOT_BYTES + COLD_BYTES + MAX_TRACES * sizeof(struct trace) + MAX_LINKS * sizeof(struct link) +
	       MAX_LOCATIONS * sizeof(struct location) + 2UL * LOOKUP_BYTES;
}

void store_reset(void)
{
	store.hot.at = store.base + 64;
	store.cold.at = store.base + HOT_BYTES;
	store.constants = (uint64_t *)(store.base + HOT_BYTES + COLD_BYTES);
	store.trace_count = store.location_count = 1;
	store.link_count = EXIT_FIRST_LINK;
}

bool store_has_room(void)
{
	return store.hot.at + TRACE_MOST_BYTES < store.base + HOT_BYTES &&
	       store.cold.at + TRACE_MOST_BYTES < (uint8_t *)store.constants &&
	       store.trace_count < MAX_TRACES && store.link_count + TRACE_MOST_ENTRIES < MAX_LINKS &&
	       store.location_count + TRACE_MOST_ENTRIES < MAX_LOCATIONS;
}
