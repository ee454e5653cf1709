#include "collect/cache/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/units.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define CLEAR_TO_END "\033[K"

// A program that has changed the terminal's mode draws its own screen.
static bool may_draw(unsigned *columns)
{
	struct termios mode;
	struct winsize size = { 0 };
	const char *kind = getenv("TERM");
	if (!kind || !strcmp(kind, "dumb") || tcgetattr(STDERR_FILENO, &mode) || !(mode.c_lflag & ICANON))
		return false;
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	*columns = size.ws_col ?: 80;
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	return foreground < 0 || foreground == getpgrp();
}

// It stands at the right margin and leaves the cursor alone, to keep out of the way of the program's output.
void progress_show(struct progress *progress, double elapsed_s, uint64_t record_bytes)
{
	char text[80];
	unsigned columns;
	unsigned length = snprintf(text, sizeof(text), " tare: %.0f s, %s of trace simulated", elapsed_s,
				   format_size((double)record_bytes).text);
	if (!progress->wanted || !may_draw(&columns) || length >= columns)
		return;
	fprintf(stderr, SAVE_CURSOR "\033[%uG%s" RESTORE_CURSOR, columns - length, text);
	progress->shown = true;
}

void progress_clear(struct progress *progress)
{
	if (progress->shown)
		fputs(CLEAR_TO_END, stderr);
	progress->shown = false;
}
