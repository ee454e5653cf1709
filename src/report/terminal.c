#include "report/terminal.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "base/text.h"

enum { NARROWEST_WRAP = 16 };

size_t terminal_width(FILE *out)
{
	struct winsize size;
	return ioctl(fileno(out), TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

bool terminal_is_smart(FILE *out)
{
	return isatty(fileno(out)) && strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
}

bool terminal_has_colour(FILE *out)
{
	return terminal_is_smart(out) && !*(getenv("NO_COLOR") ?: "");
}

bool terminal_is_free(FILE *out)
{
	struct termios mode;
	if (!terminal_is_smart(out) || tcgetattr(fileno(out), &mode) || !(mode.c_lflag & ICANON))
		return false;
	pid_t foreground = tcgetpgrp(fileno(out));
	return foreground < 0 || foreground == getpgrp();
}

// tare itself stays in the C locale, so that numbers are read and written the same everywhere.
static size_t character_columns(uint32_t code)
{
	static locale_t utf8;
	if (code < 0x300 || !(utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)))
		return 1;
	locale_t before = uselocale(utf8);
	int columns = wcwidth((wchar_t)code);
	uselocale(before);
	return columns < 0 ? 1 : columns;
}

size_t text_columns(const char *text, const char *end)
{
	size_t columns = 0;
	while (text < end)
		columns += character_columns(utf8_next(&text));
	return columns;
}

const char *text_fitting(const char *text, size_t width)
{
	size_t used = 0;
	for (const char *next = text; *next && (used += character_columns(utf8_next(&next))) <= width;)
		text = next;
	return text;
}

const char *text_next_line(const char **text, size_t width)
{
	const char *start = *text, *end = text_fitting(start, width);
	const char *space = *end ? memrchr(start, ' ', end + 1 - start) : NULL;
	if (space && space > start)
		end = space;
	else if (end == start && *end)
		utf8_next(&end);
	*text = end + strspn(end, " ");
	return end;
}

void terminal_write_wrapped(const char *text, size_t at, size_t indent, FILE *out)
{
	size_t width = terminal_width(out);
	if (width < at + NARROWEST_WRAP)
		width = SIZE_MAX;
	for (;; at = indent) {
		const char *start = text, *end = text_next_line(&text, width - at);
		fprintf(out, "%.*s\n", (int)(end - start), start);
		if (!*text)
			return;
		fprintf(out, "%*s", (int)indent, "");
	}
}
