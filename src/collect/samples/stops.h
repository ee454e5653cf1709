// stops.h: samples that are taken by stopping a running thread for an instant (rounds.h), and their pace.
//
// Where perf events are refused all samples are such. Beside perf only those of threads whose frames are
// not all in what the kernel copies: Python's, and those with very long stacks.
#pragma once

#include "collect/samples/rounds.h"
#include "collect/samples/tracker.h"

// A stop's cost varies a hundredfold with the load. Periods are given for stops of this one cost, and
// stretched.
#define STANDARD_STOP_S 30e-6

struct stop_bill {
	double count, delay_s;
	double sampled_s; // the CPU time that they stand for
};

struct stops {
	struct tracker *tracker;
	struct rounds *rounds;
	bool has_taken_over;
	struct stop_records records;
	size_t delivered; // of those

	double period_s;
	double cost_s, count;  // lately; with tare's own work where that takes a core from the program
	struct stop_bill bill; // adds up until its reader clears it

	double covered_share; // lately, of perf's samples
	double unread_s;      // of CPU time in Python, before any of its frames were read
	bool has_read;
};

// These three are for the main thread. The second is safe on a zeroed struct, and leaves one.
void stops_open(struct stops *stops, struct tracker *tracker);
void drop_stops(struct stops *stops);
// Without perf: it samples every thread, and tells the tracker of tasks and mappings too.
void stops_take_over(struct stops *stops);

// 0 pauses them.
void stops_set_period(struct stops *stops, double period_s);
// Hands the tracker what happened up to this time.
void stops_deliver(struct stops *stops, double until);
// Given each of perf's samples of CPU time: whether stops stand for that time instead.
bool stops_cover(struct stops *stops, const struct sample *sample);
// Given each stack of CPU time, however it was sampled.
void stops_note_stack(struct stops *stops, const struct sample *sample, const struct call_stack *stack);
