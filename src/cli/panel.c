#include "cli/panel.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/scope.h"
#include "report/terminal.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define DOWN_OR_SCROLL "\033D"
#define SCROLL_ALL "\033[r"
#define CLEAR_BELOW "\033[J"
#define CLEAR_LINE "\033[2K"
#define PLAIN "\033[m"
#define NO_WRAP "\033[?7l"
#define WRAP "\033[?7h"

enum { FEWEST_ROWS = 8, ROWS_FOR_NOTICES = 3 };

// For the signal's handler too.
static int terminal;
static bool is_shown;

// The cursor is always above the panel.
static void hide(bool erases)
{
	static const char released[] = SAVE_CURSOR SCROLL_ALL RESTORE_CURSOR CLEAR_BELOW;
	if (__atomic_exchange_n(&is_shown, false, __ATOMIC_SEQ_CST))
		(void)!write(terminal, released, strlen(released) - (erases ? 0 : strlen(CLEAR_BELOW)));
}

static void stop_hidden(int number)
{
	int errnum = errno;
	hide(true);
	struct sigaction own;
	sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &own);
	raise(number);
	sigaction(number, &own, NULL);
	errno = errnum;
}

void panel_open(struct panel *panel, FILE *out, bool is_shared, panel_painter *paint, void *context)
{
	*panel = (struct panel){ out, is_shared, paint, context };
	terminal = fileno(out);
	struct sigaction inherited;
	if (!sigaction(SIGTSTP, NULL, &inherited) && inherited.sa_handler == SIG_DFL)
		sigaction(
			SIGTSTP,
			&(struct sigaction){ .sa_handler = stop_hidden, .sa_flags = SA_NODEFER | SA_RESTART },
			NULL);
}

static int rows_of(const struct panel *panel)
{
	return panel->is_shared ? panel->size.ws_row / 2 : panel->size.ws_row - ROWS_FOR_NOTICES;
}

static void make_room(const struct panel *panel, FILE *out)
{
	for (int row = 0; row < rows_of(panel); row++)
		fputs(DOWN_OR_SCROLL, out);
	fprintf(out, "\033[%dA" SAVE_CURSOR "\033[1;%dr" RESTORE_CURSOR, rows_of(panel),
		panel->size.ws_row - rows_of(panel));
}

// Its first row is a rule.
static void paint(const struct panel *panel, FILE *out)
{
	scoped(mem) char *text = NULL;
	size_t length;
	FILE *lines = open_memstream(&text, &length);
	for (int column = 0; column < panel->size.ws_col; column++)
		fputc('-', lines);
	fputc('\n', lines);
	panel->paint(panel->context, rows_of(panel) - 1, panel->size.ws_col, lines);
	fclose(lines);
	fputs(SAVE_CURSOR PLAIN NO_WRAP, out);
	char *rest = text;
	for (int row = panel->size.ws_row - rows_of(panel) + 1; row <= panel->size.ws_row; row++)
		fprintf(out, "\033[%d;1H" CLEAR_LINE "%s", row, strsep(&rest, "\n") ?: "");
	fputs(WRAP RESTORE_CURSOR, out);
}

void panel_update(struct panel *panel, bool has_changed)
{
	struct winsize size = { 0 };
	ioctl(terminal, TIOCGWINSZ, &size);
	if (!size.ws_row)
		size = (struct winsize){ 24, 80 };
	bool is_free = terminal_is_free(panel->out);
	if (!is_free || size.ws_row != panel->size.ws_row || size.ws_col != panel->size.ws_col)
		hide(is_free); // Else what is there may be the program's by now.
	panel->size = size;
	if (!is_free || size.ws_row < FEWEST_ROWS ||
	    (__atomic_load_n(&is_shown, __ATOMIC_SEQ_CST) && !has_changed))
		return;
	// One write, so that the program's output cannot land within it.
	scoped(mem) char *bytes = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&bytes, &length);
	if (!__atomic_exchange_n(&is_shown, true, __ATOMIC_SEQ_CST))
		make_room(panel, out);
	paint(panel, out);
	fclose(out);
	(void)!write(terminal, bytes, length);
}

void panel_close(struct panel *panel)
{
	hide(true);
}
