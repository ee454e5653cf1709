#include "cli/progress_line.h"

#include <string.h>

#include "report/terminal.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define CLEAR_TO_END "\033[K"

static bool is_shown;

// It stands at the right margin and leaves the cursor alone, to keep out of the way of the program's output.
void progress_line_show(const char *text)
{
	size_t columns = terminal_width(stderr) ?: 80, length = strlen(text);
	if (!terminal_is_free(stderr) || length >= columns)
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
