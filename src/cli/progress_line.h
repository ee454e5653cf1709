// progress_line.h: a few words on a terminal that a running program is writing to as well.
#pragma once

// Draws them on standard error, if that is a terminal on which tare is in the foreground.
void progress_line_show(const char *text);
void progress_line_clear(void);
