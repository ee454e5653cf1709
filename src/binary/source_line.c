#include "binary/source_line.h"

char *source_line_path(const struct source_line *line)
{
	bool relative = line->file[0] != '/' && line->directory && line->directory[0] == '/';
	return relative ? eformat("%s/%s", line->directory, line->file) : estrdup(line->file);
}
