// code_scan.h: what must be known of a module's code before any of it is overwritten.
#pragma once

#include "base/invariant.h"
#include "binary/frame_table.h"
#include "binary/symbols.h"
#include "x86/skim.h"

// Each is a bit for every byte of code.
enum mark {
	MARK_ENTERED,  // reached from outside its function, or its address is taken
	MARK_TARGETED, // a branch within its function leads here
	MARK_TAKEN,    // its address is; only while the module is read
	MARK_SPARE,    // padding that never runs
	MARK_PATCHED,  // overwritten by a patch that is already planned
	MARK_RESUMED,  // where such a patch's trampoline comes back
	MARK_KINDS,
};

enum trait {
	TRAIT_UNDECODABLE = 1,
	TRAIT_JUMPS_INDIRECTLY = 2,
	TRAIT_HIDDEN_TARGETS = 4, // not every way to its instructions is marked
	TRAIT_JUMPS_OUT = 8,
	TRAIT_TAIL_CALLS = 16, // it jumps out, and not to a part that the compiler split off
	TRAIT_STARTS_IN_FRAME = 32,
	TRAIT_MAY_BE_COPIED = 64, // see copies.h
};

struct code_scan {
	struct image *image;
	uint64_t low, high; // the span of the executable segments
	uint8_t *marks[MARK_KINDS];
	uint8_t *traits; // by symbol; set by scan_module()
	bool writes_gs;

	VEC(uint64_t) tables; // scratch: what the current function refers to that may be a jump table
};

struct scan_order {
	int threads;               // at most; 0 counts as 1
	const bool *is_called_off; // or NULL. Another thread may set it.
};

void scan_init(struct code_scan *scan, struct image *image);
// Reads all its functions, named or not. It must come first. False if it was called off.
bool scan_module(struct code_scan *scan, struct scan_order order);
// The function that holds an address, by its symbol or its unwind entry.
bool scan_find_function(const struct code_scan *scan, uint64_t address, struct address_range *function);
// The same, and reads it. False if it is unknown, or can take no patch.
bool scan_host(struct code_scan *scan, uint64_t address, struct address_range *function, unsigned *traits);
// Reads one function, and the padding after it up to `limit`. Gives its traits.
unsigned scan_function(struct code_scan *scan, struct address_range function, uint64_t limit);
void drop_code_scan(struct code_scan *scan);

// After scan_module().
static inline unsigned traits_of(const struct code_scan *scan, const struct symbol *symbol)
{
	INVARIANT(scan->traits);
	return scan->traits[symbol - image_symbols(scan->image)->functions.items];
}

static inline size_t scan_marks_size(const struct code_scan *scan)
{
	return (scan->high - scan->low) / 8 + 1;
}

static inline bool has_mark(const struct code_scan *scan, enum mark mark, uint64_t address)
{
	uint64_t bit = address - scan->low;
	return bit < scan->high - scan->low &&
	       __atomic_load_n(&scan->marks[mark][bit / 8], __ATOMIC_RELAXED) >> bit % 8 & 1;
}

// Several threads may set marks at once.
static inline void set_mark(struct code_scan *scan, enum mark mark, uint64_t address)
{
	uint64_t bit = address - scan->low;
	if (bit < scan->high - scan->low && !has_mark(scan, mark, address))
		__atomic_fetch_or(&scan->marks[mark][bit / 8], 1 << bit % 8, __ATOMIC_RELAXED);
}

static inline bool is_reached_by_jump(const struct code_scan *scan, uint64_t address)
{
	return has_mark(scan, MARK_TARGETED, address) || has_mark(scan, MARK_ENTERED, address);
}

// The instruction at an address, which must end by `limit`. Gives its bytes, or NULL.
const uint8_t *scan_instruction(const struct code_scan *scan, uint64_t address, uint64_t limit,
				struct instruction *instruction);
