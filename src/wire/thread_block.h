// thread_block.h: what one thread's probes have measured. The thread reaches it through gs; tare maps it too.
//
// Threads: one writer, whose signal handlers may interrupt it anywhere. tare reads at any time, trusts no
//   index, and writes only `credit`, `slow_bar`, `slow` and an ended block's status. The agent bounds its
//   indexes too, so damage cannot hurt the program.
// A zeroed block is ready for use. Until it has an `address` it is scratch, which nobody reads.
#pragma once

// A block lies this far above the base of gs. So a thread that has never been given one, whose base is 0,
// finds scratch at an address that can be mapped, and which few programs use.
#define GS_BLOCK 0x78000000

// For the thread's last words, which are written without a stack.
#define BLOCK_STATUS_AT 0
#define BLOCK_SHARED_AT 4
#define BLOCK_END_TICKS_AT 8
#define BLOCK_END_SP_AT 16
#define BLOCK_ADDRESS_AT 24
#define BLOCK_CPU_TIME_AT 32
#define BLOCK_NAME_AT 48
#define BLOCK_TOP_AT 64
#define BLOCK_IDLE_RETURNS_AT 72
#define BLOCK_IDLE_POINT_AT 80
#define BLOCK_RUNNING 1
#define BLOCK_ENDED 2 // another thread of its process may move in, until tare has claimed it
#define BLOCK_CLAIMED 3
#define BLOCK_LEDGER 4 // it is no thread's: see parallel_ledger.h
#define BLOCK_SIZE 0x1000000

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

#include "wire/arguments.h"
#include "wire/durations.h"
#include "wire/heap.h"
#include "wire/parallel.h"
#include "wire/slow_calls.h"

enum {
	MOST_BLOCKS = 8192,
	MOST_SLOTS = 1 << 18, // probes in one process
	MOST_TALLIES = 1 << 15,
	MOST_HISTOGRAMS = 7168,
	MOST_OPEN_CALLS = 1 << 14,
	BACKTRACE_NESTING = 16,
};

#define CALLED_NOTHING UINT32_MAX

// A probe increments `ticket`, and calls the agent unless it is still negative. The agent lets calls pass
// by moving an amount from `ticket` to `base`, in one store. So the calls so far are always their sum.
struct cell {
	_Alignas(16) int64_t ticket;
	int64_t base;
};

// A function's timed calls. Each has a weight: the number of calls that it stands for. Times are TSC ticks.
struct call_tally {
	uint32_t active;      // its calls under way
	uint32_t gap;         // the weight of the next timed call, less one
	uint32_t histogram;   // an index plus one; there is none until the third call
	uint8_t overdraft;    // calls timed since the thread's credit ran out
	uint8_t next_stride;  // of the gap that the next call begins, if any
	uint16_t credit_seen; // the low bits of that credit
	uint64_t timed, weight;
	uint64_t nested;   // timed calls made within another of its own
	uint64_t too_deep; // the weight of nested calls that were let pass to save frames
	int64_t total;     // weighted, of outermost calls
	int64_t self, sum; // weighted, of all
	int64_t least, greatest;
	int64_t heaviest; // the greatest weighted duration of a call that stood for others
	int64_t slow_bar; // a call that is no longer is not among the slowest
};

struct frame {
	uint64_t sp;           // where the return address lies
	uint64_t return_point; // that address, if the call's end will be seen there; else 0
	int64_t start;         // on the thread's clock, which stands still inside probes
	int64_t settled;       // the thread's `settled` at the start
	uint32_t slot, weight;
	uint32_t cost_weight; // see `slow_ticks`
};

// How far a thread may go before tare looks again.
struct credit {
	uint64_t timed;  // once past it, hot functions back off by themselves
	uint64_t passed; // once past it, the thread raises the alarm
};

// A load waits for an earlier store to the same offset in another page, so the arrays start at different
// ones.
#define STAGGER(number) char unused_##number[576]

struct thread_block {
	uint32_t status;
	uint32_t shared; // another thread had to make do with this block, so counts may be short
	uint64_t end_ticks, end_sp;
	uint64_t address; // of this block, in its process
	int64_t cpu_time[2];
	char name[16];
	uint64_t top; // minus the top frame's `sp`, or 0
	// Passes of return points that ended no timed call, and where in its trampoline the latest was.
	uint64_t idle_returns, idle_point;
	uint32_t space;
	int32_t pid, tid;
	uint32_t index;
	uint32_t successors; // threads that moved in after the first had ended
	uint32_t depth;
	uint64_t start_ticks;

	uint64_t busy;    // the stack pointer under which the agent is at work, or 0
	int64_t overhead; // ticks spent in timed probes
	int64_t settled;  // the weighted self time of all calls that have returned
	uint64_t timed;
	uint64_t passed; // roughly, the calls of hot functions that were only counted
	// The agent times itself whenever it takes its general way, as it does for a sample of the usual
	// calls too. That finds what cache misses and page faults add to the calibrated cost.
	uint64_t slow_ticks, slow_timed;
	uint32_t called_count, histogram_count;
	uint32_t has_thinned; // some call has stood for others

	uint64_t interrupted_sp; // above a signal handler that has interrupted tare's code, or 0
	struct backtrace {
		uint64_t sp, callback, argument, get_ip;
	} backtrace[BACKTRACE_NESTING];
	struct parallel_thread parallel;
	_Alignas(64) struct credit credit;

	_Alignas(64) struct heap_thread heap;
	struct shape_thread shapes;
	_Alignas(64) struct frame frames[MOST_OPEN_CALLS];
	STAGGER(1);
	struct cell cells[MOST_SLOTS];
	uint32_t called[MOST_SLOTS]; // slots plus one, in the order of their first calls
	STAGGER(2);
	uint32_t position[MOST_SLOTS]; // by slot: its index in `called` and `tallies`, plus one
	STAGGER(3);
	struct call_tally tallies[MOST_TALLIES];
	struct slow_places slow;
	STAGGER(4);
	uint32_t histograms[MOST_HISTOGRAMS][DURATION_BUCKETS];
	struct pace paces[PACES];
};

#define BLOCK_FIELD_IS_AT(field, offset)                                                                     \
	_Static_assert(offsetof(struct thread_block, field) == (offset), #field)
BLOCK_FIELD_IS_AT(status, BLOCK_STATUS_AT);
BLOCK_FIELD_IS_AT(shared, BLOCK_SHARED_AT);
BLOCK_FIELD_IS_AT(end_ticks, BLOCK_END_TICKS_AT);
BLOCK_FIELD_IS_AT(end_sp, BLOCK_END_SP_AT);
BLOCK_FIELD_IS_AT(address, BLOCK_ADDRESS_AT);
BLOCK_FIELD_IS_AT(cpu_time, BLOCK_CPU_TIME_AT);
BLOCK_FIELD_IS_AT(name, BLOCK_NAME_AT);
BLOCK_FIELD_IS_AT(top, BLOCK_TOP_AT);
BLOCK_FIELD_IS_AT(idle_returns, BLOCK_IDLE_RETURNS_AT);
BLOCK_FIELD_IS_AT(idle_point, BLOCK_IDLE_POINT_AT);
_Static_assert(BLOCK_SIZE / sizeof(struct thread_block) == 1, "the block fits");
#endif
