// ring.h: the queue that carries records of one size from a program's threads to tare.
//
//       struct ring_claim claim;                             ring_look(&reader, ring);
//       do {                                                 while (ring_read(&reader, ring, &record))
//               if (!ring_reserve(ring, &claim))                     take_in(&record);
//                       return drop_it_or_wait();
//               *(struct record *)claim.record = record;
//       } while (!ring_commit(&claim));
//
// Order: a record is read after all that were committed before it was reserved.
// Waiting: nothing here waits, locks or makes a system call. Callers that wait use bell.h.
// Kills and stops: the reader overtakes a writer that is still between reserve and commit when a later record
//   is ready. Its slot is then out of use, so its stores tear nothing. If it ever goes on, its commit fails
//   and it writes the record again.
// Forks: the child of a fork between the two steps shares the claim. Only one commit succeeds.
// Memory: the reader sends the writers from one half of the ring to the start of the other. So while it keeps
//   up, the same few pages serve again and again. That leaves room for at least half of the slots.
// Trust: the reader stays within the ring whatever that holds, and gives copies, for the caller to check.
// Zeroed memory is an empty ring. Writing is async-signal-safe.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Positions only grow, and head - tail never exceeds the number of slots.
struct ring_ends {
	_Alignas(128) _Atomic uint64_t head;
	_Alignas(128) _Atomic uint64_t tail;
};

// The shared memory. `count` is a power of two, and `type` is aligned to at most 8 bytes.
#define RING_OF(type, count)                                                                                 \
	struct {                                                                                             \
		struct ring_ends ends;                                                                       \
		struct {                                                                                     \
			_Atomic uint64_t stamp;                                                              \
			type record;                                                                         \
		} slots[count];                                                                              \
	}

// A slot's stamp is the position of its last record plus one, or one of these.
#define RING_OVERTAKEN UINT64_MAX        // its writer may yet store to it
#define RING_GIVEN_BACK (UINT64_MAX - 1) // it no longer will, and the reader is to put the slot back in use

// What the functions take. It comes from the type, so no size is read from shared memory.
struct ring {
	struct ring_ends *ends;
	size_t slot_size, slot_count, record_size;
};

#define ring_at(shared)                                                                                      \
	((struct ring){ &(shared)->ends, sizeof((shared)->slots[0]),                                         \
			sizeof((shared)->slots) / sizeof((shared)->slots[0]),                                \
			sizeof((shared)->slots[0].record) })

// The sizes then are constants, and the agent, which has no memcpy, needs none.
#define RING_INLINE static inline __attribute__((always_inline))

RING_INLINE _Atomic uint64_t *ring_slot(struct ring ring, uint64_t position)
{
	return (_Atomic uint64_t *)((char *)(ring.ends + 1) + position % ring.slot_count * ring.slot_size);
}

// The slots that writers cannot have.
RING_INLINE uint64_t ring_used(struct ring ring)
{
	uint64_t tail = ring.ends->tail;
	return ring.ends->head - tail;
}

struct ring_claim {
	void *record;
	_Atomic uint64_t *stamp;
	uint64_t position, old_stamp;
};

// False if the ring is full.
RING_INLINE bool ring_reserve(struct ring ring, struct ring_claim *claim)
{
	for (;;) {
		uint64_t tail = ring.ends->tail, head = ring.ends->head;
		if (head - tail >= ring.slot_count && tail == ring.ends->tail)
			return false;
		// The reader has left this slot, and cannot come again until the head moves.
		_Atomic uint64_t *stamp = ring_slot(ring, head);
		*claim = (struct ring_claim){ (void *)(stamp + 1), stamp, head, *stamp };
		if (head - tail < ring.slot_count &&
		    atomic_compare_exchange_strong(&ring.ends->head, &head, head + 1) &&
		    claim->old_stamp < RING_GIVEN_BACK)
			return true;
	}
}

// False if the writer was overtaken, and must reserve again.
static inline bool ring_commit(const struct ring_claim *claim)
{
	uint64_t stamp = claim->old_stamp;
	if (atomic_compare_exchange_strong(claim->stamp, &stamp, claim->position + 1))
		return true;
	if (stamp == RING_OVERTAKEN)
		*claim->stamp = RING_GIVEN_BACK;
	return false;
}

// Private to tare, and zeroed at first.
struct ring_reader {
	uint64_t position, end;
	uint64_t resume; // where the writers went on from `end`
	bool is_damaged; // the head was overwritten, and nothing more is read
};

// Just past the last record that is ready. A full ring that has none is overtaken whole.
RING_INLINE uint64_t ring_ready_end(struct ring ring, uint64_t tail, uint64_t head)
{
	uint64_t end = head;
	while (end != tail && *ring_slot(ring, end - 1) != end)
		end--;
	return end == tail && head - tail == ring.slot_count ? head : end;
}

// Whether a look would be worth while. Any thread may ask.
RING_INLINE bool ring_has_records(struct ring ring)
{
	uint64_t tail = ring.ends->tail, head = ring.ends->head;
	return head - tail <= ring.slot_count && ring_ready_end(ring, tail, head) != tail;
}

enum { RING_SLOTS_A_SWITCH = 256 }; // at least, for a switch of halves disturbs the writers

// Lets the next reads go as far as all that is committed now, unless those of the last look are unfinished.
RING_INLINE void ring_look(struct ring_reader *reader, struct ring ring)
{
	uint64_t head = ring.ends->head, half = ring.slot_count / 2, start = head - head % half;
	reader->is_damaged |= head - reader->position > ring.slot_count;
	if (reader->is_damaged || reader->position != reader->resume)
		return;
	reader->resume = reader->end = ring_ready_end(ring, reader->position, head);
	if (reader->end == head && reader->position >= start && head - start >= RING_SLOTS_A_SWITCH &&
	    atomic_compare_exchange_strong(&ring.ends->head, &head, start + half))
		reader->resume = start + half;
}

// Whether the slot has the record of this position. If not, it never will.
static inline bool ring_take_or_overtake(_Atomic uint64_t *slot, uint64_t position)
{
	uint64_t stamp = *slot;
	if (stamp == RING_GIVEN_BACK)
		*slot = 0;
	else if (stamp != position + 1 && stamp != RING_OVERTAKEN)
		atomic_compare_exchange_strong(slot, &stamp, RING_OVERTAKEN);
	return stamp == position + 1;
}

// Copies the next record. False when there is no more, and the room has been given back.
RING_INLINE bool ring_read(struct ring_reader *reader, struct ring ring, void *record)
{
	while (reader->position != reader->end) {
		_Atomic uint64_t *slot = ring_slot(ring, reader->position);
		if (ring_take_or_overtake(slot, reader->position++)) {
			__builtin_memcpy(record, (const void *)(slot + 1), ring.record_size);
			return true;
		}
	}
	reader->position = reader->end = reader->resume;
	if (ring.ends->tail != reader->position)
		ring.ends->tail = reader->position;
	return false;
}
