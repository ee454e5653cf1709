// The format is in Linux's tools/perf/Documentation/jitdump-specification.txt.
#include "unwind/jit_dump.h"

#include <sys/stat.h>

#include "binary/reader.h"

enum { MAGIC = 0x4a695444, CODE_LOAD = 0, CODE_MOVE, DEBUG_INFO };
enum { LONGEST_LOAD = 2048, LONGEST_DEBUG_INFO = 1 << 20 }; // the rest of a load is a copy of the code

struct record_header {
	uint32_t kind, size;
	uint64_t time;
};

static struct jit_name *take_name(struct map *names, struct reader *record)
{
	size_t length = reader_left(*record) ? strnlen((const char *)record->at, reader_left(*record)) : 0;
	const char *text = (const char *)take_bytes(record, length + 1).at;
	return length ? jit_name_intern(names, text, length) : NULL;
}

// The lines of a piece of code come just before it, and each holds until the next or the code's end.
static void place_lines(struct jit_dump *dump, struct span code, spans_t *lines)
{
	vec_push(lines, { code.start, code.end });
	vec_each (line, &dump->coming_lines)
		if (line->start >= code.start)
			vec_push(lines, { line->start, code.end, line->origin, line->owner });
	dump->coming_lines.count = 0;
}

static void read_load(struct jit_dump *dump, struct map *names, struct reader record, spans_t *code,
		      spans_t *lines)
{
	struct {
		uint32_t pid, tid;
		uint64_t address, start, size, number;
	} load;
	struct jit_name *name = take_into(&record, &load, sizeof(load)) ? take_name(names, &record) : NULL;
	if (!name)
		return;
	map_insert(&dump->by_number, load.number)->pointer = name;
	place_lines(dump, *vec_push(code, { load.start, load.start + load.size, .owner = name }), lines);
}

static void read_move(struct jit_dump *dump, struct reader record, spans_t *code, spans_t *lines)
{
	struct {
		uint32_t pid, tid;
		uint64_t address, from, start, size, number;
	} move;
	struct jit_name *name =
		take_into(&record, &move, sizeof(move)) ? map_pointer(&dump->by_number, move.number) : NULL;
	if (name)
		place_lines(dump, *vec_push(code, { move.start, move.start + move.size, .owner = name }),
			    lines);
}

static void read_debug_info(struct jit_dump *dump, struct map *names, struct reader record)
{
	struct {
		uint64_t address;
		uint32_t line, discriminator;
	} entry;
	take_bytes(&record, sizeof(uint64_t)); // where the code starts
	dump->coming_lines.count = 0;
	struct jit_name *file = NULL;
	for (uint64_t left = take_fixed(&record, 8); left && take_into(&record, &entry, sizeof(entry));
	     left--) {
		struct jit_name *named = take_name(names, &record);
		file = named && !strcmp(named->text, "\xff") ? file : named;
		vec_push(&dump->coming_lines, { entry.address, .origin = entry.line, .owner = file });
	}
}

static bool skip_file_header(FILE *file)
{
	uint32_t header[3] = { 0 }; // magic, version and size
	bool is_dump =
		fread(header, sizeof(header), 1, file) && header[0] == MAGIC && header[2] >= sizeof(header);
	fseeko(file, is_dump ? header[2] : 0, SEEK_SET);
	return is_dump;
}

void jit_dump_read(struct jit_dump *dump, struct map *names, spans_t *code, spans_t *lines)
{
	FILE *file = dump->file;
	struct stat status;
	clearerr(file);
	if (fstat(fileno(file), &status) || (!ftello(file) && !skip_file_header(file)))
		return;
	scoped(vec) VEC(uint8_t) bytes = { 0 };
	struct record_header header;
	off_t at = ftello(file);
	for (; fread(&header, sizeof(header), 1, file) && header.size >= sizeof(header) &&
	       at + header.size <= status.st_size;
	     fseeko(file, at += header.size, SEEK_SET)) {
		size_t size = MIN(header.size - sizeof(header),
				  header.kind == DEBUG_INFO ? LONGEST_DEBUG_INFO : (size_t)LONGEST_LOAD);
		vec_reserve(&bytes, size);
		struct reader record = { bytes.items, bytes.items + fread(bytes.items, 1, size, file) };
		if (header.kind == CODE_LOAD)
			read_load(dump, names, record, code, lines);
		else if (header.kind == CODE_MOVE)
			read_move(dump, record, code, lines);
		else if (header.kind == DEBUG_INFO)
			read_debug_info(dump, names, record);
	}
	fseeko(file, at, SEEK_SET);
}

void drop_jit_dump(struct jit_dump *dump)
{
	drop_file(&dump->file);
	dump->file = NULL;
	vec_free(&dump->coming_lines);
	drop_map(&dump->by_number);
}
