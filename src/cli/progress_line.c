#include "cli/progress_line.h"

#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "report/terminal.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define CLEAR_TO_END "\033[K"

static bool is_shown;

// A program that has changed the terminal's mode draws its own screen.
static bool may_draw(void)
{
	struct termios mode;
	if (!terminal_is_smart(stderr) || tcgetattr(STDERR_FILENO, &mode) || !(mode.c_lflag & ICANON))
		return false;
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	return foreground < 0 || foreground == getpgrp();
}

// It stands at the right margin and leaves the cursor alone, to keep out of the way of the program's output.
void progress_line_show(const char *text)
{
	size_t columns = terminal_width(stderr) ?: 80, length = strlen(text);
	if (!may_draw() || length >= columns)
		return;
	fprintf(stderr, SAVE_CURSOR "\033[%zuG%s" RESTORE_CURSOR, columns - length, text);
	is_shown = true;
}

void progress_line_clear(void)
{
	if (is_shown)
		fputs(CLEAR_TO_END, stderr);
	is_shown = false;
}
