// The set of sampled blocks that are live. It takes no lock: only a block's owner adds or removes it.
#include <sys/mman.h>

#include "target/agent/heap.h"
#include "target/shared_file.h"

// Like a stack, the annex does not count towards RLIMIT_DATA.
bool heap_join(int board_file)
{
	if (shared_board->heap_mode == HEAP_OFF)
		return true;
	agent->channel = (uintptr_t)shared_file_map(aloof_address(sizeof(struct heap_channel)),
						    sizeof(struct heap_channel), 0, board_file, BLOCKS_AT);
	long annex =
		sys(mmap, aloof_address(sizeof(struct heap_annex)), sizeof(struct heap_annex),
		    PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_GROWSDOWN, -1);
	agent->annex = failed(annex) ? 0 : annex;
	if (!agent->channel || !agent->annex)
		return false;
	sys(madvise, annex, sizeof(struct heap_annex), MADV_NOHUGEPAGE);
	for (uint32_t i = 0; shared_board->heap_mode == HEAP_EXACT && i < GRANULES / 8; i++)
		((volatile uint64_t *)own_annex->counts)[i] = ~0ULL; // ALWAYS_TELL
	return true;
}

void heap_leave(void)
{
	if (agent->channel)
		sys(munmap, agent->channel, sizeof(struct heap_channel));
	if (agent->annex)
		sys(munmap, agent->annex, sizeof(struct heap_annex));
}

void heap_start_thread(uint64_t stack_top)
{
	if (!agent->annex)
		return;
	this_thread()->heap.stack_top = stack_top;
	this_thread()->heap.stack_low = this_thread()->heap.nested = 0;
}

static uint64_t *bucket_of(uint64_t address)
{
	return own_annex->addresses[granule_of(address) / BUCKET_GRANULES];
}

static bool replace_in_bucket(uint64_t *bucket, uint64_t old, uint64_t new)
{
	for (uint64_t *slot = bucket; slot < bucket + BUCKET_SLOTS; slot++) {
		uint64_t expected = old;
		if (*slot == old && __atomic_compare_exchange_n(slot, &expected, new, false, __ATOMIC_RELAXED,
								__ATOMIC_RELAXED))
			return true;
	}
	return false;
}

static void count(uint64_t address, int more)
{
	uint8_t *counter = &own_annex->counts[granule_of(address)], seen = *counter;
	while (seen != ALWAYS_TELL && !__atomic_compare_exchange_n(counter, &seen, seen + more, false,
								   __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
	__atomic_add_fetch(&own_annex->live, more, __ATOMIC_RELAXED);
}

// Where there is no room, tare hears of every free, and picks out its own.
void remember_block(uint64_t address)
{
	uint8_t *counter = &own_annex->counts[granule_of(address)];
	if (*counter != ALWAYS_TELL && replace_in_bucket(bucket_of(address), 0, address))
		count(address, 1);
	else if (*counter != ALWAYS_TELL)
		__atomic_store_n(counter, ALWAYS_TELL, __ATOMIC_RELAXED);
}

bool forget_block(uint64_t address)
{
	uint8_t counter = own_annex->counts[granule_of(address)];
	if (!address || !counter)
		return false;
	bool is_listed = own_annex->live && replace_in_bucket(bucket_of(address), address, 0);
	if (is_listed)
		count(address, -1);
	return is_listed || counter == ALWAYS_TELL;
}
