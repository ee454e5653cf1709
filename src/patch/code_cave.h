// code_cave.h: a few hundred bytes of code that tare leaves in the padding after a process's own.
//
// A thread that tare sends there finds its way back by itself, so it does not matter if tare dies meanwhile.
// The code needs no agent, and is never changed or taken out.
#pragma once

#define CAVE_SIZE 336 // it ends where a page ends
#define CAVE_PATH_SIZE 40

#define ERRAND_RESULT_AT 0
#define ERRAND_IS_DONE_AT 8
#define ERRAND_PATIENCE_AT 16
#define ERRAND_WAY_BACK_AT 32

#define RESUMPTION_DONE_AT 0
#define RESUMPTION_NEXT_AT 8
#define RESUMPTION_ORIGINAL_AT 56
#define RESUMPTION_SIZE 272

#ifndef __ASSEMBLER__
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/types.h>
#include <sys/user.h>

// In tare's own copy; cave_code.S says what each does.
extern const uint8_t cave_start[], cave_call[], cave_routine[], cave_leave[], cave_resume[], cave_bootstrap[],
	cave_path[];

enum { RED_ZONE = 128 };

struct errand {
	int64_t result, is_done;
	struct timeval patience; // after which the thread takes the way back
	struct way_back {
		uint64_t signal_mask, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, flags, rip;
	} way_back;
};

// What cave_resume finds at the stack pointer, just below the red zone.
struct resumption {
	int64_t done; // is added to the call's result; if positive, it also stands in for an error
	struct {
		int64_t after; // the result of the first call that leads to this second one
		int64_t done;
		uint64_t number, rdi, rsi, rdx;
	} next;
	struct {
		uint64_t rdi, rsi, rdx, r10, r8, rip, number;
	} original;
	double asleep_since;
	// For the calls' arguments to point to.
	struct iovec piece;
	struct msghdr messages[2];
	struct timespec timeout;
	struct pollfd polled;
};

// Where it is in the process of a thread that the caller has stopped; it is written there if need be. 0 if
// there is no room. `hint` is where it was before, or 0.
uint64_t cave_find(pid_t tid, int memory, uint64_t hint);

static inline bool cave_may_be_at(uint64_t address, const uint8_t *label)
{
	return (address - (label - cave_start) + CAVE_SIZE) % PAGE_SIZE == 0;
}

// Whether `address` is where that label is in a code cave.
bool cave_has_at(int memory, uint64_t address, const uint8_t *label);

static inline uint64_t cave_address(uint64_t cave, const uint8_t *label)
{
	return cave + (label - cave_start);
}

// Writes whole words to the code of a stopped thread, which no setting of the kernel forbids its tracer.
bool tracee_write_code(pid_t tid, uint64_t address, const void *words, size_t size);
#endif
