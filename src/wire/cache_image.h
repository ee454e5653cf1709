// cache_image.h: the static half of the compact profile, which says what each record means.
//
// The translator cuts code into traces (one entry, several exits). A path is a trace up to one of its
// exits. Each time a path runs it writes one record: 8-byte slots, of which slot 0 holds the path's id and
// the others hold the registers that its addresses need. A path's steps turn those slots into addresses.
//
// When only instructions are counted there are no records. A path's steps are then all fetches, and it has a
// counter in each of the image's banks.
//
// An image belongs to one exec and is shared with the children that it forks. Entries are only appended,
// and are complete before any record names them. The collector trusts no index in them.
#pragma once

#include "wire/allocator_call.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	CACHE_MAX_PATHS = 1 << 21,
	CACHE_MAX_STEPS = 1 << 22,
	CACHE_MAX_MODULES = 2048,
	CACHE_MAX_UNTRANSLATED = 32,
	CACHE_MAX_MARKS = 1 << 18,
	CACHE_MAX_BANKS = 1024,
	CACHE_BANK_BYTES = CACHE_MAX_PATHS * sizeof(uint64_t),
	CACHE_NAME_BYTES = 256,
	CACHE_NO_PATH = 0,                     // Never the id of a path.
	CACHE_NOTE_PATH = CACHE_MAX_PATHS - 1, // Nor is this.
	CACHE_NO_MODULE = 0,                   // Code that comes from no file.
	CACHE_NO_SLOT = 0,
};

// A modification reads and writes one place, and counts as a read.
enum cache_step_kind { CACHE_FETCH, CACHE_READ, CACHE_WRITE, CACHE_MODIFY };

// Flags of a fetch. To follow callers, the first of a trace has the slot of rsp in `mask`.
enum {
	CACHE_CONDITIONAL = 1 << 0,
	CACHE_FOLLOWS_TAKEN = 1 << 1, // The trace goes on at this conditional branch's target.
	CACHE_INDIRECT = 1 << 2,      // Not a return. `base` is the slot of the target, if that is recorded.
	CACHE_REPEATED = 1 << 3,      // `base` and `index` are the slots of rcx before and after.
	CACHE_BRANCHES = CACHE_CONDITIONAL | CACHE_INDIRECT | CACHE_REPEATED,
	// Only to follow data or callers. The instruction's last access is that of the return address.
	CACHE_CALL = 1 << 4,
	CACHE_RETURN = 1 << 5,
};

// Flags of a read or write. Under a repeated fetch, `mask` is the slot of the pointer afterwards.
enum {
	CACHE_FS = 1 << 0,
	CACHE_GS = 1 << 1,
	CACHE_ADDRESS_32 = 1 << 2,
	CACHE_MASK_BITS = 1 << 3,  // Slot `mask` has a bit for each of `lanes` elements of `size` bytes.
	CACHE_MASK_SIGNS = 1 << 4, // The slots from `mask` on hold a vector whose sign bits are the mask.
	CACHE_INDICES_32 = 1 << 5, // The slots from `index` on hold one index a lane: a gather or scatter.
	CACHE_INDICES_64 = 1 << 6,
	CACHE_PACKED = 1 << 7, // The active elements are adjacent in memory: a compress or expand.
};

// One fetch of `size` bytes at `offset`, or one access at slot[base] + (slot[index] << scale) + offset.
struct cache_step {
	uint8_t kind, flags, size;
	uint8_t base, index, scale;
	uint8_t mask, lanes;
	uint64_t offset;
};

struct cache_path {
	uint32_t first_step;
	uint16_t module;
	uint8_t step_count;
	uint8_t slot_count;
	uint8_t leaves_trace; // The last step is a conditional branch that went the way the trace does not.
};

// Code from a file, or a mapping that may be a copy of such code.
struct cache_module {
	uint64_t start, end, file_offset, inode;
	int32_t pid;                     // Of the process that mapped it.
	uint32_t first_mark, mark_count; // The collector's answer. Marks are in the order of their addresses.
	char path[980];
};

// A function whose calls the translator is to follow.
struct cache_mark {
	uint64_t address;
	bool toggles, allocates;
	union allocator_call call;
};

enum cache_note_kind {
	CACHE_NOTE_ALLOCATING, // The thread enters an allocator,
	CACHE_NOTE_ALLOCATED,  // and leaves it, with a block unless `start` is 0.
	CACHE_NOTE_ANONYMOUS,
	CACHE_NOTE_MAIN_STACK,
	CACHE_NOTE_THREAD_STACK,
	CACHE_NOTE_FILE,   // Its name follows, in CACHE_NAME_BYTES.
	CACHE_NOTE_MOVING, // The mapping at `start`
	CACHE_NOTE_MOVED,  // now lies here.
	CACHE_NOTE_MODULE, // `start` is its cache_module_key().
	CACHE_NOTE_FORK,   // Process `start` is about to get a copy of the memory.
};

// A record that tells what some memory is for.
struct cache_note {
	uint32_t path, kind;
	uint64_t start, size;
};

struct cache_bank {
	_Alignas(64) _Atomic bool is_held;
	uint32_t place; // Its counters lie where the image of this number would; 0 until it is first used.
};

// An instruction that ran on the processor, out of the translator's sight. Unused while `runs` is 0.
struct cache_untranslated {
	uint64_t address;
	_Atomic uint64_t runs;
	uint16_t module;
	uint8_t length, bytes[15];
};

struct cache_image {
	// Each count may pass its table's size: the entries beyond it were refused.
	_Atomic uint32_t path_count, step_count, module_count;
	uint32_t mark_count;
	struct cache_bank banks[CACHE_MAX_BANKS];
	struct cache_untranslated untranslated[CACHE_MAX_UNTRANSLATED];
	struct cache_module modules[CACHE_MAX_MODULES];
	struct cache_mark marks[CACHE_MAX_MARKS];
	struct cache_path paths[CACHE_MAX_PATHS];
	struct cache_step steps[CACHE_MAX_STEPS];
};
