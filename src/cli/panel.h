// panel.h: the last rows of a terminal, kept for tare while all else scrolls above them.
//
// It reads no key and changes no mode, so a program that shares the terminal works as ever. It gives way
// while that program draws its own screen, and while the job is stopped or in the background. One at a time.
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>

// Writes at most `rows` lines.
typedef void panel_painter(void *context, size_t rows, size_t columns, FILE *out);

struct panel {
	FILE *out;
	bool is_shared; // so it takes only half of the rows
	panel_painter *paint;
	void *context;
	struct winsize size; // of the terminal, when it was shown
};

// Once the program has been forked.
void panel_open(struct panel *panel, FILE *out, bool is_shared, panel_painter *paint, void *context);
// Shows it, or hides it, as the terminal now allows. Call it often.
void panel_update(struct panel *panel, bool has_changed);
void panel_close(struct panel *panel);
