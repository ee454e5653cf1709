#include "target/translator/store.h"

enum {
	HOT_BYTES = 96 << 20,
	COLD_BYTES = 64 << 20,
	MAX_LINKS = 1 << 22,
	MAX_LOCATIONS = 1 << 22,
	TRACE_MOST_BYTES = 32 << 10,
	TRACE_MOST_ENTRIES = 256,
	HUGE_PAGE_BYTES = 2 << 20,
	BELOW_FIXED_PROGRAMS = 0x100000,
};

struct store store;

bool store_reserve(void)
{
	int data = PROT_READ | PROT_WRITE;
	store.base = sys_reserve(HOT_BYTES + COLD_BYTES, data | PROT_EXEC, 0);
	store.traces = sys_reserve(MAX_TRACES * sizeof(struct trace), data, 0);
	store.links = sys_reserve(MAX_LINKS * sizeof(struct link), data, 0);
	store.locations = sys_reserve(MAX_LOCATIONS * sizeof(struct location), data, 0);
	// Large programs miss the instruction TLB less with huge pages. Small ones never get that far.
	if (store.base)
		sys(SYS_madvise, store.base + HUGE_PAGE_BYTES / 2, HOT_BYTES - HUGE_PAGE_BYTES / 2,
		    MADV_HUGEPAGE);
	return store.base && store.traces && store.links && store.locations;
}

bool store_reserve_lookup(void)
{
	size_t bytes = LOOKUP_BUCKETS * sizeof(*store.lookup);
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
	long address = sys(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE, flags | MAP_32BIT, -1);
	if (sys_failed(address))
		address = sys(SYS_mmap, BELOW_FIXED_PROGRAMS, bytes, PROT_READ | PROT_WRITE, flags, -1);
	store.lookup = as_pointer(address);
	return address > 0 && address + bytes <= INT32_MAX;
}

size_t store_bytes(void)
{
	return HOT_BYTES + COLD_BYTES + MAX_TRACES * sizeof(struct trace) + MAX_LINKS * sizeof(struct link) +
	       MAX_LOCATIONS * sizeof(struct location);
}

void store_reset(void)
{
	store.hot.at = store.base + 64;
	store.cold.at = store.base + HOT_BYTES;
	store.trace_count = store.location_count = 1;
	store.link_count = EXIT_FIRST_LINK;
}

bool store_has_room(void)
{
	return store.hot.at + TRACE_MOST_BYTES < store.base + HOT_BYTES &&
	       store.cold.at + TRACE_MOST_BYTES < store.base + HOT_BYTES + COLD_BYTES &&
	       store.trace_count < MAX_TRACES && store.link_count + TRACE_MOST_ENTRIES < MAX_LINKS &&
	       store.location_count + TRACE_MOST_ENTRIES < MAX_LOCATIONS;
}
