#include "collect/perf/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/user.h>
#include <unistd.h>

#include "base/invariant.h"
#include "base/memory.h"

enum { LARGEST_RECORD = 1 << 16 };

bool perf_ring_map(struct perf_ring *ring, int fd, size_t size)
{
	INVARIANT(size >= PAGE_SIZE && !(size & (size - 1)));
	uint8_t *base = mmap(NULL, PAGE_SIZE + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (base == MAP_FAILED)
		return false;
	*ring = (struct perf_ring){
		.fd = fd, .control = (void *)base, .data = base + PAGE_SIZE, .size = size
	};
	return true;
}

void perf_ring_close(struct perf_ring *ring)
{
	if (!ring->control)
		return;
	munmap(ring->control, PAGE_SIZE + ring->size);
	close(ring->fd);
	free(ring->joined);
	*ring = (struct perf_ring){ 0 };
}

void perf_ring_refresh(struct perf_ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

const struct perf_event_header *perf_ring_peek(struct perf_ring *ring)
{
	if (ring->tail == ring->head)
		return NULL;
	size_t at = ring->tail & (ring->size - 1), to_end = ring->size - at;
	const struct perf_event_header *record = (const void *)(ring->data + at);
	if (record->size < sizeof(*record) || record->size > ring->head - ring->tail) {
		ring->control->data_tail = ring->tail = ring->head;
		return NULL;
	}
	if (record->size <= to_end)
		return record;
	if (!ring->joined)
		ring->joined = ecalloc(LARGEST_RECORD, 1);
	memcpy(ring->joined, record, to_end);
	memcpy(ring->joined + to_end, ring->data, record->size - to_end);
	return (const void *)ring->joined;
}

void perf_ring_pop(struct perf_ring *ring, const struct perf_event_header *record)
{
	ring->tail += record->size;
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
