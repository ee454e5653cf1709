// progress_bar.h: a bar with the time left, on standard error if that is a terminal.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Zero-initialised it is ready.
struct progress_bar {
	bool hidden;
	double drawn_at; // 0 while the line is empty
};

// `seconds_left` may be NAN.
void progress_bar_show(struct progress_bar *progress, size_t done, size_t total, double seconds_left);
// Empties the line, for other output. The bar comes back with the next progress_bar_show().
void drop_progress_bar(struct progress_bar *progress);
