#include "cli/progress_bar.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "report/terminal.h"

#define REDRAW_EVERY_S 0.1

void progress_bar_show(struct progress_bar *progress, size_t done, size_t total, double seconds_left)
{
	static const char full[] = "##############################";
	if (progress->hidden || !total || clock_now() < progress->drawn_at + REDRAW_EVERY_S ||
	    !terminal_is_smart(stderr))
		return;
	int width = sizeof(full) - 1;
	fprintf(stderr, "\r[%-*.*s] %zu/%zu", width, (int)(width * done / total), full, done, total);
	if (isfinite(seconds_left)) {
		long left = lround(ceil(seconds_left));
		fprintf(stderr, ", %ld:%02ld left", left / 60, left % 60);
	}
	fputs("\033[K", stderr);
	progress->drawn_at = clock_now();
}

void drop_progress_bar(struct progress_bar *progress)
{
	if (progress->drawn_at > 0)
		fputs("\r\033[K", stderr);
	progress->drawn_at = 0;
}
