// cache_image.h: the static half of the compact profile, which says what each record means.
//
// The translator cuts code into traces (one entry, several exits). A path is a trace up to one of its
// exits. Each time a path runs it writes one record: 8-byte slots, of which slot 0 holds the path's id and
// the others hold the registers that its addresses need. A path's steps turn those slots into addresses.
//
// An image belongs to one exec and is shared with the children that it forks. Entries are only appended,
// and are complete before any record names them. The collector trusts no index in them.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum {
	CACHE_MAX_PATHS = 1 << 21,
	CACHE_MAX_STEPS = 1 << 22,
	CACHE_MAX_MODULES = 2048,
	CACHE_MAX_UNTRANSLATED = 32,
	CACHE_NO_PATH = 0,   // Never the id of a path.
	CACHE_NO_MODULE = 0, // Code that comes from no file.
	CACHE_NO_SLOT = 0,
};

enum cache_step_kind { CACHE_FETCH, CACHE_READ, CACHE_WRITE };

// Flags of a fetch.
enum {
	CACHE_CONDITIONAL = 1 << 0,
	CACHE_FOLLOWS_TAKEN = 1 << 1, // The trace goes on at this conditional branch's target.
	CACHE_INDIRECT = 1 << 2,      // Not a return. `base` is the slot of the target, if that is recorded.
	CACHE_REPEATED = 1 << 3,      // `base` and `index` are the slots of rcx before and after.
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
	int32_t pid; // Of the process that mapped it.
	char path[988];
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
	struct cache_untranslated untranslated[CACHE_MAX_UNTRANSLATED];
	struct cache_module modules[CACHE_MAX_MODULES];
	struct cache_path paths[CACHE_MAX_PATHS];
	struct cache_step steps[CACHE_MAX_STEPS];
};
