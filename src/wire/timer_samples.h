// timer_samples.h: carries the timer sampler's messages from every thread of every process to tare.
//
// A writer claims a free slot, fills it and marks it ready; tare frees it. No slot waits for another, so a
// writer that is killed or stopped holds nobody up. Writing is async-signal-safe. tare trusts nothing in a
// slot.
#pragma once

#include <stdint.h>

#define TIMER_CHANNEL_VARIABLE "TARE_TIMER_CHANNEL"

enum { TIMER_SLOTS = 1024, TIMER_STACK_SIZE = 32768, TIMER_REGISTERS = 17 };

enum timer_slot_state { TIMER_SLOT_FREE, TIMER_SLOT_CLAIMED, TIMER_SLOT_READY };
enum timer_message { TIMER_SAMPLE, TIMER_STARTED, TIMER_EXECUTED, TIMER_ENDED };

struct timer_slot {
	uint32_t message;
	int32_t pid, tid;
	int32_t creator;  // TIMER_STARTED
	uint64_t time_ns; // CLOCK_MONOTONIC
	uint64_t cpu_ns;  // since the thread's last tick
	char name[16];
	uint64_t registers[TIMER_REGISTERS]; // by DWARF's numbers
	uint64_t stack_size;
	uint8_t stack[TIMER_STACK_SIZE];
};

struct timer_channel {
	uint64_t period_ns; // each thread takes up a new one at its next tick
	uint32_t sampling;  // while it is 0, ticks are passed over
	uint32_t lost;
	uint8_t states[TIMER_SLOTS];
	struct timer_slot slots[TIMER_SLOTS];
};
