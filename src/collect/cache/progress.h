// progress.h: one line on a terminal that shows a long simulation is getting on.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
	bool wanted, shown;
};

// Draws it on standard error, if that is a terminal on which tare is in the foreground.
void progress_show(struct progress *progress, double elapsed_s, uint64_t record_bytes);
void progress_clear(struct progress *progress);
