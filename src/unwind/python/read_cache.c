#include "unwind/python/read_cache.h"

#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

enum { MOST_BLOCKS = 4096, MOST_AT_ONCE = 1024, USED = 1 };

// The kernel stops at the first block that is not mapped. The rest are fetched when they are wanted.
static void fetch(struct read_cache *cache, const struct iovec *from, size_t count)
{
	vec_reserve(&cache->blocks, cache->blocks.count + count);
	struct iovec to = { &cache->blocks.items[cache->blocks.count], count * READ_CACHE_BLOCK_SIZE };
	ssize_t size = process_vm_readv(cache->tid, &to, 1, from, count, 0);
	for (ssize_t i = 0; i < size / READ_CACHE_BLOCK_SIZE; i++)
		map_insert(&cache->places, (uintptr_t)from[i].iov_base)->number = 2 * cache->blocks.count++;
}

void read_cache_begin(struct read_cache *cache, pid_t tid)
{
	struct iovec wanted[MOST_AT_ONCE];
	size_t count = 0;
	map_each (entry, &cache->places)
		if (entry->number & USED && count < MOST_AT_ONCE)
			wanted[count++] = (struct iovec){ (void *)entry->key, READ_CACHE_BLOCK_SIZE };
	drop_map(&cache->places);
	cache->blocks.count = 0;
	cache->tid = tid;
	if (count)
		fetch(cache, wanted, count);
}

static const uint8_t *block_at(struct read_cache *cache, uint64_t address)
{
	struct map_entry *entry = map_find(&cache->places, address);
	if (!entry && address && cache->blocks.count < MOST_BLOCKS) {
		fetch(cache, &(struct iovec){ (void *)address, READ_CACHE_BLOCK_SIZE }, 1);
		entry = map_find(&cache->places, address);
	}
	if (!entry)
		return NULL;
	entry->number |= USED;
	return cache->blocks.items[entry->number / 2].bytes;
}

bool read_cache_read(struct read_cache *cache, uint64_t address, void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		size_t within = (address + done) % READ_CACHE_BLOCK_SIZE;
		const uint8_t *block = block_at(cache, address + done - within);
		if (!block)
			return false;
		part = MIN(size - done, READ_CACHE_BLOCK_SIZE - within);
		memcpy((uint8_t *)bytes + done, block + within, part);
	}
	return true;
}

uint64_t read_cache_number(struct read_cache *cache, uint64_t address, size_t size)
{
	uint64_t number = 0;
	return read_cache_read(cache, address, &number, size) ? number : 0;
}

void drop_read_cache(struct read_cache *cache)
{
	drop_map(&cache->places);
	vec_free(&cache->blocks);
}
