// ring.h: the buffer in which the kernel leaves an event's records.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct perf_ring {
	int fd;
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	uint64_t head, tail;
	uint8_t *joined; // a record that wraps around, in one piece
};

// Takes over `fd` if it succeeds. `size` is a power of two, of a page or more.
bool perf_ring_map(struct perf_ring *ring, int fd, size_t size);
// Safe on a zeroed struct.
void perf_ring_close(struct perf_ring *ring);

// Takes in what the kernel has written so far.
void perf_ring_refresh(struct perf_ring *ring);
// The oldest record, or NULL. It is valid until the next call on the ring.
const struct perf_event_header *perf_ring_peek(struct perf_ring *ring);
// Gives the oldest record's room back to the kernel.
void perf_ring_pop(struct perf_ring *ring, const struct perf_event_header *record);
