#include "target/translator/mappings.h"

static struct mapping parse_mapping(const char *line)
{
	struct mapping mapping;
	mapping.start = scan_number(&line, 16);
	mapping.end = scan_number(&line, 16);
	mapping.permissions = line;
	line += sizeof("rwxp");
	mapping.file_offset = scan_number(&line, 16);
	for (int part = 0; part < 2; part++) // The device.
		scan_number(&line, 16);
	mapping.inode = scan_number(&line, 10);
	while (*line == ' ')
		line++;
	mapping.path = line;
	return mapping;
}

bool mappings_open(struct mappings *list)
{
	list->fd = sys(SYS_open, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	list->filled = list->taken = 0;
	return list->fd >= 0;
}

bool mappings_next(struct mappings *list, struct mapping *mapping)
{
	for (size_t length = 0;;) {
		if (list->taken >= list->filled) {
			list->taken = 0;
			list->filled = sys(SYS_read, list->fd, list->block, sizeof(list->block));
			if (list->filled <= 0)
				return false;
		}
		char next = list->block[list->taken++];
		if (next == '\n') {
			list->line[length] = '\0';
			*mapping = parse_mapping(list->line);
			return true;
		}
		if (length < sizeof(list->line) - 1)
			list->line[length++] = next;
	}
}

void mappings_close(struct mappings *list)
{
	sys(SYS_close, list->fd);
}
