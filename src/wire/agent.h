// agent.h: the agent's place in a process, and the private state that tare writes through /proc/PID/mem.
//
// One shared file holds, in this order: the agent's code, the board (board.h) and the thread blocks
// (thread_block.h). A process maps the code, and has its private state right after it.
// What the program's correctness depends on is all private; what was measured is all shared.
#pragma once

#define AGENT_STATE_AT 0x18000
#define AGENT_SIZE (AGENT_STATE_AT + 0xb0000)

// The last page, which a fork leaves zeroed.
#define AGENT_HELD_AT (AGENT_SIZE - 4096) // while this word is set, a thread that wakes up waits
#define AGENT_UNFORKED_AT (AGENT_HELD_AT + 8)

// The kernel gives out first what was last unmapped, which a program may mean to map again. So what tare maps
// into a running program lies this far below where the kernel would put it.
#define ALOOF_BY (64ULL << 30)

#ifndef __ASSEMBLER__
#include <stdint.h>

#include "wire/thread_block.h"

enum {
	ADDRESS_SPACE_SHARE = 8, // the agent, and its blocks, may each take one part in so many of RLIMIT_AS
	MOST_MODULES = 2048,
	SIGNALS = 65,
	RETURN_POINTS = 1 << 13,
	RETURN_POINT_TRIES = 16,

	// A stride of N times one call in 2^N.
	LEAST_STRIDE = 2, // but for 0
	STRIDE_COUNTED = 15,
};

// What a trampoline at a function's entry asks of the agent. It calls a gate, then jumps where the gate left
// word:
//       mov %rax, -24(%rsp)
//       call *GATE(%rip)
//       jmp *-16(%rsp)
//       struct gate_arguments
enum { GATE_ARGUMENTS_AT = 4 };

struct __attribute__((packed)) gate_arguments {
	uint32_t subject; // a slot, perhaps with the flags below; or an enum hook
	int32_t resume;   // where to go on, from the start of this struct
	int32_t other;    // likewise: where a timed call goes on; for HOOK_BACKTRACE, _Unwind_GetIP
};

#define SLOT_UNTIMED 0x80000000U
#define SLOT_BY_RETURN_POINT 0x40000000U // not all its exits have probes, so its callers must

// At an exit or a return point the gate's call is followed by a `nopl VALUE(%rax)`: the function's slot, or
// the return point's distance from that instruction.
enum { EXIT_VALUE_AT = 3 };

enum hook {
	HOOK_NONE,
	HOOK_FIND_OBJECT,  // _dl_find_object
	HOOK_ITERATE_PHDR, // dl_iterate_phdr
	HOOK_DLADDR,
	HOOK_DLADDR1,
	HOOK_BACKTRACE, // _Unwind_Backtrace
};

// From some offset in an area up to the next entry's, the registers are as at `original`.
struct code_map_entry {
	uint32_t key;     // see code_map_key(); 0 if unused
	int32_t original; // from the start of the module's code
};

enum { MAP_IS_PROBE = 1 }; // the instructions are the probe's own, not the program's

// Keys fall as offsets rise, so that untouched memory is a map's unused end.
static inline uint32_t code_map_key(uint32_t offset, unsigned is_probe)
{
	return ~(2 * offset + is_probe);
}

static inline uint32_t code_map_offset(const struct code_map_entry *entry)
{
	return ~entry->key / 2;
}

static inline int code_map_is_probe(const struct code_map_entry *entry)
{
	return ~entry->key & MAP_IS_PROBE;
}

// The entry that covers an offset; `count` is at least 1.
static inline const struct code_map_entry *code_map_find(const struct code_map_entry *map, uint32_t count,
							 uint32_t offset)
{
	for (; count > 1; count -= count / 2)
		if (map[count / 2].key >= code_map_key(offset, MAP_IS_PROBE))
			map += count / 2;
	return map;
}

// A module, and the area near it that holds its trampolines. All zero once it is unloaded.
struct agent_module {
	uint64_t text, text_size;
	uint64_t area, area_size; // it starts with its .eh_frame_hdr
	uint64_t map;             // which follows the code
	uint32_t map_count;
	uint32_t sites; // whose trampolines are written
};

enum { RETURN_POINT_REFUSED = 1, MOST_RESTORED = 8 };

static inline uint64_t return_point_key(uint64_t address, uint32_t slot)
{
	return ((address ^ slot * 0xbf58476d1ce4e5b9) * 0x9e3779b97f4a7c15 | 1ULL << 63) &
	       ~(uint64_t)RETURN_POINT_REFUSED;
}

static inline uint32_t return_point_index(uint64_t key, unsigned attempt)
{
	return ((key >> 40) + attempt) % RETURN_POINTS;
}

// A block of an earlier recording, to which a thread that has slept ever since may still hold on. It is
// scratch.
struct former_block {
	uint64_t address;
	uint32_t began; // that recording: see struct agent_state
	int32_t tid;    // that it was made for, or 0
};

struct agent_state {
	uint64_t handlers[2][SIGNALS]; // the program's
	uint8_t handler_banks[SIGNALS];
	uint64_t link_map[5];   // what <link.h> shows of one, for the agent itself
	uint64_t loose_scratch; // one anywhere, for threads that tare could stop; or 0
	uint64_t aloof_bytes;   // see aloof_address()
	uint32_t has_scratch;   // at GS_BLOCK
	uint32_t former_count;
	struct former_block former_blocks[MOST_BLOCKS];

	// From here on it is of one recording.
	_Alignas(4096) uint32_t space; // tare's number for this address space; 0 if tare does not follow it
	uint32_t forked_from;          // then the last of its ancestors that tare did
	int32_t pid;
	uint32_t retired;     // gs is not the agent's any more, or tare has left: touch nothing
	uint32_t sandboxed;   // a system call filter may kill the program for any call that it would not make
	uint32_t dispatches;  // so may Syscall User Dispatch, for any that the agent makes in its place
	uint32_t closed;      // `space`, once tare knows that it can no longer stop it
	uint32_t vector_size; // of the area that saves the vector registers; 0 until needed
	uint32_t has_libc;    // until it has, tare hears of every library, whatever that costs
	uint32_t has_musl;    // whose loader maps libraries as the program would
	uint32_t has_no_clock;     // rdtsc may fault
	uint32_t has_changed_code; // the program has written to its code, or put other pages in its place
	uint32_t locks_mappings;   // that are made from now on
	uint32_t hears_mappings;
	uint32_t has_parallel_library;
	uint32_t opened_vital; // tare must hear of the file that the loader has open
	uint32_t is_bare;      // it has come into a running process, and not even a fork is hooked yet
	uint32_t began;        // then, in clock ticks since the boot; 0 if it came with the program
	uint32_t should_leave; // at its next fork
	uint64_t resume_at;    // then, in the program's own code
	struct code_mapping {
		uint64_t start, size;
	} restored[MOST_RESTORED]; // and those that tare had written to, and that are as in their files again
	uint64_t revision;         // of its code: tare counts its changes here
	uint64_t token;            // the board's xor the pid, to prove that a pid means this process
	uint64_t board_token;      // the same for a child of vfork, which has another pid
	uint64_t parked_as;        // the agent's identity, once tare has taken every patch out and left
	uint64_t observer;         // see observer.h
	uint64_t board;
	uint64_t annex, channel; // see heap.h; 0 without a heap profile
	uint64_t stack_top;      // of the first thread; 0 if that is unknown
	uint32_t holds_samples;  // its runtime's frames can be read only while a thread stands still
	uint64_t mapped_code, mapped_offset; // what the loader has mapped of the file that it has open
	struct address_limit {
		uint64_t soft, hard;
	} shown_limit, real_limit; // RLIMIT_AS as the program last set it, and as the kernel got it
	uint64_t blocks_mapped;
	uint64_t module_count;
	struct agent_module modules[MOST_MODULES];
	uint64_t block_addresses[MOST_BLOCKS]; // where this process has mapped each, or 0
	uint64_t return_points[RETURN_POINTS]; // that tare was asked for: see return_point_key()
	struct parallel_process parallel;
	uint8_t strides[MOST_SLOTS];
};

_Static_assert(AGENT_STATE_AT + sizeof(struct agent_state) <= AGENT_HELD_AT, "the state fits");
#endif
