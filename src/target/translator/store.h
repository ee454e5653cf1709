// store.h: the memory of the code cache, and the tables that describe what is in it.
//
// Everything is appended under the translation lock and stays in place until the whole store is reset.
// Entry 0 of each table is unused, so that 0 can mean none.
#pragma once

#include "target/translator/context.h"

enum { MAX_TRACES = 1 << 20 };
enum { LOOKUP_BUCKETS = 1 << 16 }; // Indexed by the low bits of the pc, which take no flags to extract.

enum link_kind {
	LINK_JUMP,    // To `target`, through a stub until that has been translated.
	LINK_POLL,    // The chunk is full, or the thread is wanted.
	LINK_STALE,   // The bytes of trace `next` have changed.
	LINK_SERVICE, // `target` follows the instruction.
	LINK_ENTER,   // Trace `next` starts a marked function.
};

// How much of a trace's entry a link skips.
enum entry_kind {
	ENTER_PLAINLY,
	ENTER_UNPOLLED,
	ENTER_BORROWING, // The cursor is in the trace's own register for it already.
	ENTER_BORROWING_UNPOLLED,
	ENTER_RCX_SPILLED,
	ENTRY_KINDS,
};

// A link needs no poll if it leads to a higher rank, since no loop has only such links. When only
// instructions are counted, the rank is the address. Otherwise it is the depth, which also bounds what is
// written between two polls: one more than that of the trace that first led here, and then 0 again.
enum { DEEPEST = 7, MOST_UNPOLLED_SLOTS = 32 };

// A way out of translated code. Code is named by its offset in the store.
struct link {
	uint64_t target;
	uint32_t field, stub;
	uint32_t next; // Among the links that lead to one trace.
	uint8_t kind, operand;
	uint8_t service : 4, operand_is_32 : 1, is_landing_pad : 1, is_forward : 1;
	// Unless `cursor` is r11, the link before this one jumps to the code that gives it back, and may skip
	// that.
	uint8_t cursor : 4, depth : 4;
};

// How to get back to the program's state from a fault in one instruction's code.
struct location {
	uint16_t code_end; // From the start of the trace.
	uint8_t step_end, slot_end;
	uint8_t spill, spill_2; // The registers whose values are there, or NO_REG.
	bool is_counted;        // The whole trace has been counted by now, when only instructions are.
};

struct trace {
	uint64_t pc;
	uint32_t code, first_location, first_step, first_path;
	uint32_t incoming; // Links that jump straight here.
	uint32_t next_in_region;
	uint16_t module;
	uint8_t count, cursor, depth;
	uint8_t entries[ENTRY_KINDS]; // From `code`.
};

struct store {
	uint8_t *base;
	struct assembler hot, cold; // Traces, and their stubs.
	uint64_t *constants; // They grow down towards the stubs, and lie close to take few cache lines.
	const uint8_t *leave, *lookup_miss, *left_frame;
	_Atomic(const uint8_t *) *lookup; // Chains of landing pads. It is aligned to its size.
	struct trace *traces;             // In the order of their code.
	struct link *links;
	struct location *locations;
	_Atomic uint32_t trace_count;
	uint32_t link_count, location_count;
};

extern struct store store;

// Call before loading the program, so that its libraries are mapped within reach of the code.
bool store_reserve(void);

// The address space that store_reserve takes.
size_t store_bytes(void);

void store_reset(void);

// Whether one more trace and landing pad are sure to fit.
bool store_has_room(void);
