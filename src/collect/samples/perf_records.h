// perf_records.h: what the perf sampler asks the kernel to record, and how that is read.
#pragma once

#include <linux/perf_event.h>

#include "collect/samples/sampler.h"

// Each starts off.
struct perf_event_attr perf_tracking_event(void);
struct perf_event_attr perf_clock_event(double period_s, uint32_t stack_size, bool in_kernel);
struct perf_event_attr perf_counter_event(const struct event *event, uint32_t stack_size);

// For how long the program has run on the processor of this tracking event.
double perf_tracked_s(int fd);

// What an event's id stands for.
struct perf_stream {
	struct channel *channel; // NULL for the tracking event
	double period;           // 0 if each sample has its own
};

// On CLOCK_MONOTONIC, in nanoseconds.
uint64_t perf_record_time(const struct perf_event_header *record);
// `streams` are by event id.
void perf_record_deliver(const struct perf_event_header *record, const struct map *streams,
			 struct tracker *tracker, struct stops *stops);
