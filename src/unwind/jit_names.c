#include "unwind/jit_names.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "launch/proc.h"

enum { LARGEST_MAP = 1 << 30 };

// Anybody can put a file in /tmp.
static FILE *open_if_trusted(const struct jit_names *names, const char *path)
{
	scoped(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	scoped(mem) char *process = eformat("/proc/%d", names->pid);
	struct stat file, owner;
	if (fd < 0 || fstat(fd, &file) || !S_ISREG(file.st_mode) ||
	    (double)file.st_mtime + 2 < names->not_before)
		return NULL;
	bool trusted = file.st_uid == geteuid() || (!stat(process, &owner) && file.st_uid == owner.st_uid);
	return trusted ? fdopen(take_fd(&fd), "r") : NULL;
}

static FILE *open_map(const struct jit_names *names)
{
	scoped(mem) char *while_alive =
		eformat("/proc/%d/root/tmp/perf-%d.map", names->pid, proc_inner_id(names->pid));
	scoped(mem) char *afterwards = eformat("/tmp/perf-%d.map", names->pid);
	return open_if_trusted(names, while_alive) ?: open_if_trusted(names, afterwards);
}

void jit_names_note_mapping(struct jit_names *names, const char *path)
{
	if (names->dump.file || !ends_with(path, ".dump") || !starts_with(base_name(path), "jit-"))
		return;
	scoped(mem) char *while_alive = eformat("/proc/%d/root%s", names->pid, path);
	names->dump.file = open_if_trusted(names, while_alive) ?: open_if_trusted(names, path);
}

// START SIZE NAME, the numbers in hexadecimal.
static void add_line(struct jit_names *names, spans_t *lines, char *line)
{
	uint64_t start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);
	size_t gap = strspn(line, " \t"), length = strcspn(line + gap, "\r\n");
	if (gap && length && size)
		vec_push(lines, { start, start + size,
				  .owner = jit_name_intern(&names->by_text, line + gap, length) });
}

static void refresh_map(struct jit_names *names)
{
	if (!names->file && !(names->file = open_map(names)))
		return;
	struct stat status;
	if (fstat(fileno(names->file), &status) || status.st_size > LARGEST_MAP)
		return;
	if (status.st_size < ftello(names->file))
		rewind(names->file);
	clearerr(names->file);
	scoped(mem) char *line = NULL;
	size_t room = 0;
	scoped(vec) spans_t lines = { 0 };
	for (ssize_t length; (length = getline(&line, &room, names->file)) > 0;) {
		add_line(names, &lines, line);
		if (line[length - 1] != '\n') { // It may be half written: read it again next time.
			fseeko(names->file, -length, SEEK_CUR);
			break;
		}
	}
	spans_cover_all(&names->spans, lines.items, lines.count);
}

void jit_names_refresh(struct jit_names *names)
{
	refresh_map(names);
	scoped(vec) spans_t code = { 0 }, lines = { 0 };
	if (names->dump.file)
		jit_dump_read(&names->dump, &names->by_text, &code, &lines);
	if (!code.count)
		return;
	spans_cover_all(&names->spans, code.items, code.count);
	spans_cover_all(&names->lines, lines.items, lines.count);
}

struct jit_name *jit_names_find(const struct jit_names *names, uint64_t address)
{
	const struct span *span = spans_find(&names->spans, address);
	return span ? span->owner : NULL;
}

void drop_jit_names(struct jit_names *names)
{
	drop_file(&names->file);
	drop_jit_dump(&names->dump);
	vec_free(&names->spans);
	vec_free(&names->lines);
	map_each (entry, &names->by_text)
		free(entry->pointer);
	drop_map(&names->by_text);
	names->file = NULL;
}
