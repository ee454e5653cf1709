// x86_frame.h: how to unwind code that has no tables, found by following it to where it returns.
#pragma once

#include "binary/unwind.h"

struct bare_code {
	int memory; // the process's /proc/PID/mem, unless the code is at hand in `bytes`
	uint64_t start, end;
	// Whether the stack there holds `frame_size` bytes, the last sixteen being the caller's rbp and rip.
	// May be NULL.
	bool (*has_whole_frame)(const void *context, uint64_t address, bool after_call);
	const void *context;
	uint32_t frame_size;
	const uint8_t *bytes;
	bool is_after_call; // the address that the search starts from
	bool holds_others;  // it is not known where the function ends, so these are the bounds of many
};

// RULE_NONE if the search finds no way out. A jump out of the code counts as a tail call where there is no
// other way, so check what the rule gives.
struct frame_rule x86_frame_rule(const struct bare_code *code, uint64_t address);
// For a frame as above.
struct frame_rule x86_whole_frame_rule(uint32_t frame_size);
// Whether the bytes before `end`, of which there are LONGEST_CALL, end in a call instruction.
enum { LONGEST_CALL = 7 };
bool x86_ends_in_call(const uint8_t *end);
// Whether the code before a return address calls `target`, directly or by a register that it has just set.
bool x86_calls(int memory, uint64_t return_address, uint64_t target);
