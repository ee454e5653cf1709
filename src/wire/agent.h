// agent.h: the agent's place in a process, and the private state that tare writes through /proc/PID/mem.
//
// One shared file holds, in this order: the agent's code, its return stubs, the board (board.h) and the
// thread blocks (thread_block.h). A process maps code and stubs, and has its private state right after them.
// What the program's correctness depends on is all private; what was measured is all shared.
#pragma once

#define STUB_FRAMES_AT 0xf000 // unwind information for the stubs
#define STUBS_AT 0x10000
#define STUB_SIZE 32
#define MOST_STUBS 0x40000
#define AGENT_STATE_AT (STUBS_AT + MOST_STUBS * STUB_SIZE)
#define AGENT_SIZE (AGENT_STATE_AT + 0x900000)

// Offsets in a stub:
//       lea 8(%rsp),%rsp       drops the real return address
//       call *-32(%rsp)        to the function, whose return address is now the stub's own
//       push REAL(%rip)
//       jmp exit_gate
#define STUB_RETURN 9
#define STUB_LEAVE 15

#ifndef __ASSEMBLER__
#include <stdint.h>

#include "wire/thread_block.h"

enum {
	ADDRESS_SPACE_SHARE = 8, // the agent, and its blocks, may each take one part in so many of RLIMIT_AS
	MOST_MODULES = 2048,
	STUB_BUCKETS = 1 << 16,
	STRIDE_COUNTED = 16, // the greatest stride exponent
};

// What a trampoline asks of the agent. It calls a gate, then jumps where the gate left word:
//       call *GATE(%rip)
//       jmp *-16(%rsp)
//       struct gate_arguments
enum { GATE_ARGUMENTS_AT = 4 };

struct __attribute__((packed)) gate_arguments {
	uint32_t subject; // a slot, perhaps with SLOT_UNTIMED; or an enum hook
	int32_t resume;   // where to go on, from the start of this struct
	int32_t helper;   // HOOK_BACKTRACE: _Unwind_GetIP, likewise
};

#define SLOT_UNTIMED 0x80000000U

enum hook {
	HOOK_NONE,
	HOOK_REVEAL,       // the function reads its return address: a timed tail-caller's stub must go
	HOOK_REVEAL_ALL,   // it walks frame pointers: every stub on the stack must go
	HOOK_FIND_OBJECT,  // _dl_find_object
	HOOK_ITERATE_PHDR, // dl_iterate_phdr
	HOOK_BACKTRACE,    // _Unwind_Backtrace
};

// From `key / 2` bytes into an area up to the next entry, the registers are as at `original`.
struct code_map_entry {
	uint32_t key; // odd for the probe's own instructions, even for the program's; UINT32_MAX if unused
	int32_t original; // from the start of the area
};

// The entry that covers an offset; `count` is at least 1.
static inline const struct code_map_entry *code_map_find(const struct code_map_entry *map, uint32_t count,
							 uint32_t offset)
{
	for (; count > 1; count -= count / 2)
		if (map[count / 2].key <= 2 * offset + 1)
			map += count / 2;
	return map;
}

// A module, and the area near it that holds its trampolines. All zero once it is unloaded.
struct agent_module {
	uint64_t text, text_size;
	uint64_t area, code_size; // it starts with its .eh_frame_hdr
	uint64_t area_size;
	uint64_t map, map_count;

	uint64_t hides_stubs; // its code is a runtime that walks its own stacks, so calls from it are not
			      // timed
};

struct stub_record {
	uint64_t return_address; // never changes once set
	uint32_t next;           // in its bucket: an index plus one
	uint8_t to_stub_size[STUB_SIZE - 12];
};

struct agent_state {
	struct stub_record stubs[MOST_STUBS]; // first, so that each lies at one distance from its stub
	uint32_t stub_buckets[STUB_BUCKETS];
	uint32_t stub_count;
	uint64_t fault_handlers[32];

	// From here on it is of one recording.
	_Alignas(4096) uint8_t strides[MOST_SLOTS]; // by slot: time one call in 2^N
	uint32_t space; // tare's number for this address space; 0 if tare does not follow it
	int32_t pid;
	uint32_t retired;     // gs is not the agent's any more, or tare has left: touch nothing
	uint32_t sandboxed;   // a system call filter may kill the program for any call that it would not make
	uint32_t vector_size; // of the area that saves the vector registers; 0 until needed
	uint64_t token;       // the board's xor the pid, to prove that a pid means this process
	uint64_t parked_as;   // the agent's identity, once tare has taken every patch out and left
	uint64_t observer;    // see observer.h
	uint64_t board;
	uint64_t *fork_canary; // on a page that a fork leaves zeroed
	uint64_t module_count;
	struct agent_module modules[MOST_MODULES];
	uint64_t blocks_mapped;
	uint64_t block_addresses[MOST_BLOCKS]; // where this process has mapped each, or 0
};

_Static_assert(AGENT_STATE_AT + sizeof(struct agent_state) + 4096 <= AGENT_SIZE,
	       "the state and a spare page fit");
#endif
