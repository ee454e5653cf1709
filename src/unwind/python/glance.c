#include "unwind/python/glance.h"

#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

enum { MOST_BLOCKS = 4096, MOST_AT_ONCE = 1024, USED = 1 };

// The kernel stops at the first block that is not mapped. The rest are fetched when they are wanted.
static void fetch(struct glance *glance, const struct iovec *from, size_t count)
{
	vec_reserve(&glance->blocks, glance->blocks.count + count);
	struct iovec to = { &glance->blocks.items[glance->blocks.count], count * GLANCE_BLOCK_SIZE };
	ssize_t size = process_vm_readv(glance->tid, &to, 1, from, count, 0);
	for (ssize_t i = 0; i < size / GLANCE_BLOCK_SIZE; i++)
		map_insert(&glance->places, (uintptr_t)from[i].iov_base)->number = 2 * glance->blocks.count++;
}

void glance_begin(struct glance *glance, pid_t tid)
{
	struct iovec wanted[MOST_AT_ONCE];
	size_t count = 0;
	map_each (entry, &glance->places)
		if (entry->number & USED && count < MOST_AT_ONCE)
			wanted[count++] = (struct iovec){ (void *)entry->key, GLANCE_BLOCK_SIZE };
	drop_map(&glance->places);
	glance->blocks.count = 0;
	glance->tid = tid;
	if (count)
		fetch(glance, wanted, count);
}

static const uint8_t *block_at(struct glance *glance, uint64_t address)
{
	struct map_entry *entry = map_find(&glance->places, address);
	if (!entry && address && glance->blocks.count < MOST_BLOCKS) {
		fetch(glance, &(struct iovec){ (void *)address, GLANCE_BLOCK_SIZE }, 1);
		entry = map_find(&glance->places, address);
	}
	if (!entry)
		return NULL;
	entry->number |= USED;
	return glance->blocks.items[entry->number / 2].bytes;
}

bool glance_read(struct glance *glance, uint64_t address, void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		size_t within = (address + done) % GLANCE_BLOCK_SIZE;
		const uint8_t *block = block_at(glance, address + done - within);
		if (!block)
			return false;
		part = MIN(size - done, GLANCE_BLOCK_SIZE - within);
		memcpy((uint8_t *)bytes + done, block + within, part);
	}
	return true;
}

uint64_t glance_number(struct glance *glance, uint64_t address, size_t size)
{
	uint64_t number = 0;
	return glance_read(glance, address, &number, size) ? number : 0;
}

void drop_glance(struct glance *glance)
{
	drop_map(&glance->places);
	vec_free(&glance->blocks);
}
