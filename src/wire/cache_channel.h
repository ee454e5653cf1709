// cache_channel.h: carries chunks of records from translated threads to `tare cache`.
//
// One sparse memory file serves a whole process tree. The channel lies at its start, and image N at
// cache_image_offset(N). A thread takes a free chunk, fills it and puts its number in the ring.
//
// Kills: a chunk that a killed writer still held is valid up to `used`, and the collector picks it up
//   once the process is gone.
// Bound: a writer that finds CACHE_BACKLOG_HIGH chunks unread lends its core to the collector's helper
//   thread and sleeps until the backlog has shrunk.
// Trust: the collector checks every index and length.
#pragma once

#include "wire/bell.h"
#include "wire/cache_image.h"
#include "wire/handshake.h"
#include "wire/pool.h"
#include "wire/ring.h"

#include <stdbool.h>

enum {
	CACHE_CHUNKS = 2048, // Chunk 0 means none. Only running threads hold chunks.
	CACHE_CHUNK_BYTES = 128 << 10,
	// A few records may follow the last look at this limit, and any slot number still lies within the
	// chunk.
	CACHE_CHUNK_FILL = CACHE_CHUNK_BYTES - 7168,
	CACHE_CHUNK_MOST_USED = CACHE_CHUNK_FILL + 4096,
	CACHE_BACKLOG_WAKE = 3,
	CACHE_BACKLOG_LOW = 8,
	CACHE_BACKLOG_HIGH = 24,
	CACHE_CPUS = 8192,
	CACHE_NAP_MS = 50, // Sleepers look round by themselves, for the few chunks that are not worth a ring.
};

// Flags of an origin.
enum {
	CACHE_THREAD_ENDS = 1 << 0,
	CACHE_PROCESS_ENDS = 1 << 1,
	CACHE_UNCOUNTED = 1 << 2,   // The records change the caches, but count for nothing.
	CACHE_UNSIMULATED = 1 << 3, // Nor do they change the caches: only their calls and notes matter.
};

struct cache_options {
	bool counts_only;     // Traces count their runs, and write no records.
	bool records_targets; // Records hold the targets of indirect branches.
	bool follows_data;    // Allocators are marked, calls are flagged, and there are notes.
	bool follows_callers; // A trace stays within one function.
	bool has_toggles;
	bool starts_uninstrumented, starts_uncollected;
};

enum cache_request_kind { CACHE_NO_REQUEST, CACHE_REQUEST_CLAIMED, CACHE_ZERO, CACHE_DUMP };

// The asker claims it, fills it in, and waits until the collector has cleared it.
struct cache_request {
	_Atomic uint32_t kind;
	struct bell served; // Rings once for each.
	char name[CACHE_NAME_BYTES];
};

// Why a program ran without simulation.
enum cache_obstacle {
	CACHE_OBSTACLE_PROGRAM,
	CACHE_OBSTACLE_MEMORY,
	CACHE_OBSTACLE_NO_WRITABLE_CODE,
	CACHE_OBSTACLE_FILTER,
	CACHE_OBSTACLE_TRACER,
	CACHE_OBSTACLES
};

// Threads, processes and images are numbered from 1 by the channel, and no number is used twice.
// An exec starts a new process.
struct cache_origin {
	uint32_t thread, process, image;
	uint32_t flags;
	uint32_t replaces; // The process that ended by becoming this one, or 0.
	int32_t pid;       // As the collector numbers it, or 0 if that is not known.
	uint64_t fs_base, gs_base;
};

struct cache_chunk {
	_Alignas(64) _Atomic uint32_t used; // Bytes of whole records.
	struct cache_origin origin;
};

// The right to run with a processor's number: see target/translator/rseq.h.
struct cache_cpu {
	_Atomic uint32_t holder; // A futex.
	_Atomic uint32_t turns;  // How often it has been taken.
};

struct cache_channel {
	struct shared_header header;
	struct cache_options options;
	char translator[4096];

	_Alignas(64) _Atomic uint32_t threads, processes, images;
	_Atomic uint32_t native_execs[CACHE_OBSTACLES]; // Programs that ran without simulation.
	_Atomic uint64_t lost_chunks, translation_ns;
	_Atomic bool has_tracers; // One of the run's processes has traced another.

	_Alignas(64) _Atomic uint64_t pokes; // Tells the translators of writes to each other's memory.

	_Alignas(64) _Atomic uint64_t taken[POOL_WORDS(CACHE_CHUNKS)]; // Chunk N has place N - 1.
	_Atomic int32_t backlog;

	_Alignas(64) struct bell workers, helper, writers, opener, askers; // Named for who sleeps on each.

	// A translator puts a cache_module_key() in place of 0, and waits until the collector has that file
	// open.
	_Atomic uint64_t module_to_open;
	struct cache_request request;

	struct cache_cpu cpus[CACHE_CPUS]; // For the processes that have critical sections.

	RING_OF(uint32_t, 4 * CACHE_CHUNKS) full; // Every chunk fits in, with room to spare.
	struct cache_chunk chunks[CACHE_CHUNKS];
	_Alignas(4096) uint64_t records[CACHE_CHUNKS][CACHE_CHUNK_BYTES / 8];
};

enum { CACHE_IMAGE_SHIFT = 27, CACHE_FIRST_IMAGE = 3 };
_Static_assert(sizeof(struct cache_image) <= 1 << CACHE_IMAGE_SHIFT, "images overlap");
_Static_assert(sizeof(struct cache_channel) <= CACHE_FIRST_IMAGE << CACHE_IMAGE_SHIFT, "images overlap");

static inline uint64_t cache_image_offset(uint32_t image)
{
	return ((uint64_t)image - 1 + CACHE_FIRST_IMAGE) << CACHE_IMAGE_SHIFT;
}

static inline uint64_t cache_module_key(uint32_t image, uint16_t module)
{
	return (uint64_t)image * CACHE_MAX_MODULES + module;
}

// Returns 0 if every chunk is in use.
static inline uint32_t cache_chunk_take(struct cache_channel *channel)
{
	return (pool_take(channel->taken, CACHE_CHUNKS - 1) + 1) % CACHE_CHUNKS;
}

static inline void cache_chunk_free(struct cache_channel *channel, uint32_t chunk)
{
	atomic_store_explicit(&channel->chunks[chunk].used, 0, memory_order_relaxed);
	channel->chunks[chunk].origin.process = 0;
	pool_free(channel->taken, chunk - 1);
}

// Returns the backlog.
static inline int32_t cache_chunk_submit(struct cache_channel *channel, uint32_t chunk)
{
	struct ring_claim claim;
	do {
		if (!ring_reserve(ring_at(&channel->full), &claim)) { // It has been overwritten.
			cache_chunk_free(channel, chunk);
			channel->lost_chunks++;
			return 0;
		}
		*(uint32_t *)claim.record = chunk;
	} while (!ring_commit(&claim));
	return atomic_fetch_add(&channel->backlog, 1) + 1;
}
