// window.h: looks at each reference of a thread's window, for the kinds of miss, strides and the use of
// lines.
#pragma once

#include "simulate/data/counts.h"

struct resident_line {
	uint64_t line; // Plus one.
	uint64_t used; // A bit for each 64th of it.
	uint32_t row;  // That fetched it, plus one; 0 if that is not to be measured.
};

enum { STRIDE_PLACES = 1024 };

// Zeroed, it is closed.
struct window {
	struct data_image *image; // While it is open.
	struct geometry geometry;
	uint32_t number;      // Among those of the run.
	float weight;         // What goes unseen for each thing that it sees.
	struct recency ideal; // The same cache without sets.
	struct resident_line *sets;
	uint64_t set_count, latest_line;
	struct {
		uint64_t pc, address;
	} strides[STRIDE_PLACES];
};

void sampled_share_add(struct sampled_share *share, float value, uint32_t count, float weight,
		       uint32_t window);

void window_open(struct window *window, struct data_image *image, struct geometry geometry, uint32_t number,
		 float weight);
void drop_window(struct window *window);

// How far the instruction has moved since it last ran; 0 if that is not known.
int64_t window_stride(struct window *window, uint64_t pc, uint64_t address);

// A reference to some `bytes` of a line. If it missed, `fetcher` is its row, or NULL if that is not to be
// measured. Returns whether a cache without sets would have had the line.
bool window_refer(struct window *window, uint64_t line, uint64_t bytes, bool missed,
		  struct data_row *fetcher);
