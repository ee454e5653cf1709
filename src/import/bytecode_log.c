// Reads TornadoVM's bytecode log: a block of lines for each execution of a graph, such as
//   bc: ALLOC FloatArray@5ddabb18 on PTX -- NVIDIA GeForce RTX 3070, size=56, batchSize=0
//   bc: LAUNCH task rmsnorm.sum - finalSum on PTX -- NVIDIA GeForce RTX 3070, numThreadBatch=0, offset=0
//   bc: END
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "import/log.h"

#define BLANKS " \t"
#define HEADER "Interpreter instance running bytecodes"

enum { LARGEST_SIZE_DIGITS = 14 };

struct reader {
	struct graphs *graphs;
	struct objects *objects;
	struct log_reading reading;
	struct map captures; // graphs, by the id of their CUDA graph

	// The current block. Only a launch tells whose it is.
	const char *block_start;
	struct graph *graph, *previous_graph;
	struct tally moved[ON_DEVICE];
};

static char *trim(char *text)
{
	text += strspn(text, BLANKS);
	for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
		text[--length] = '\0';
	return text;
}

// Ends the text at the separator, and gives what followed it; NULL if it has none.
static char *split(char *text, const char *separator)
{
	char *found = strstr(text, separator);
	if (!found)
		return NULL;
	*found = '\0';
	return found + strlen(separator);
}

// The number after `name`, or -1.
static int64_t field(const char *line, const char *name)
{
	const char *found = strstr(line, name);
	size_t digits = found ? strspn(found + strlen(name), "0123456789") : 0;
	return digits && digits <= LARGEST_SIZE_DIGITS ? strtoll(found + strlen(name), NULL, 10) : -1;
}

static bool has_status(const char *line, const char *status)
{
	const char *found = strstr(line, "[Status:");
	return found && strstr(found, status);
}

// Cuts the line down to the object's name, which may follow its hash code.
static const char *object_name(char *line)
{
	char *hash = strstr(line, "0x"), *close = hash ? strchr(hash, ']') : NULL;
	if (close && memchr(line, '[', hash - line))
		line = close + 1;
	split(line, "[Status:");
	split(line, " on ");
	return trim(line);
}

static void read_allocation(struct reader *reader, char *line)
{
	int64_t bytes = field(line, " size=");
	objects_allocate(reader->objects, object_name(line), bytes);
}

static void read_deallocation(struct reader *reader, char *line)
{
	if (!has_status(line, "Persisted") && !strstr(line, "[SKIPPED"))
		objects_free(reader->objects, object_name(line));
}

static void transfer(struct reader *reader, char *line, enum direction direction, bool only_once)
{
	int64_t size = MAX(field(line, " size="), 0), offset = field(line, " offset=");
	int64_t batch = MAX(field(line, " batchSize="), field(line, " sizeBatch="));
	int64_t bytes = batch > 0 && (batch < size || !size) ? batch : size;
	bool told = has_status(line, ""), transferred = has_status(line, "Transferred");
	const char *name = object_name(line);
	// Older logs print the line whether or not the object was there already.
	if (only_once && (told ? !transferred : objects_is_uploaded(reader->objects, name)))
		return;
	objects_transfer(reader->objects, name, direction, offset, bytes);
	tally_add(&reader->moved[direction], (double)bytes);
}

static void read_first_upload(struct reader *reader, char *line)
{
	transfer(reader, line, TO_DEVICE, true);
}

static void read_upload(struct reader *reader, char *line)
{
	transfer(reader, line, TO_DEVICE, false);
}

static void read_download(struct reader *reader, char *line)
{
	transfer(reader, line, FROM_DEVICE, false);
}

// "task graph.task - method", or for a prebuilt kernel or a library call "task - graph.task[function]".
static char *split_task(char *text, char **method)
{
	text = trim(text);
	if (starts_with(text, "task - ")) {
		*method = split(text, "[");
		if (*method)
			split(*method, "]");
		return trim(text + strlen("task - "));
	}
	*method = split(text, " - ");
	return trim(text + (starts_with(text, "task ") ? strlen("task ") : 0));
}

static void read_launch(struct reader *reader, char *line)
{
	split(line, ", numThreadBatch=");
	split(line, ", size=");
	char *place = split(line, " on "), *method = NULL;
	char *device = place ? split(place, " -- ") : NULL;
	const char *name = split_task(line, &method);
	scoped(mem) char *graph_name = estrndup(name, strcspn(name, "."));
	reader->graph = graphs_graph(reader->graphs, graph_name);
	struct task *task =
		graphs_task(reader->graphs, reader->graph, name, place ? trim(device ?: place) : "");
	if (method && !task->method)
		task->method = estrdup(trim(method));
	if (device && !task->backend)
		task->backend = estrdup(trim(place));
	task->logged_launches++;
	objects_note_launch(reader->objects);
}

// A replay lists no tasks, and goes by the id that its capture had.
static void read_capture(struct reader *reader, char *line)
{
	map_insert(&reader->captures, field(line, "graphId="))->pointer = reader->graph;
}

static void read_replay(struct reader *reader, char *line)
{
	if (!reader->graph)
		reader->graph = map_pointer(&reader->captures, field(line, "graphId="));
	objects_note_launch(reader->objects);
}

static void close_block(struct reader *reader, bool whole)
{
	if (!reader->block_start)
		return;
	if (!whole)
		log_fault(&reader->reading, reader->block_start, "has no END");
	// A block that only copies serves the graph that ran before it.
	struct graph *graph = reader->graph ?: reader->previous_graph;
	if (!graph && reader->moved[TO_DEVICE].count + reader->moved[FROM_DEVICE].count)
		graph = graphs_graph(reader->graphs, "(unnamed)");
	for (enum direction direction = TO_DEVICE; graph && direction <= FROM_DEVICE; direction++) {
		graph->logged_bytes[direction].count += reader->moved[direction].count;
		graph->logged_bytes[direction].sum += reader->moved[direction].sum;
		reader->moved[direction] = (struct tally){ 0 };
	}
	if (whole && reader->graph)
		reader->graph->logged_executions++;
	reader->previous_graph = graph;
	reader->graph = NULL;
	reader->block_start = NULL;
}

static void read_end(struct reader *reader, char *line)
{
	close_block(reader, true);
}

// Some are the names from before version 0.15.
static const struct bytecode {
	const char *name;
	void (*read)(struct reader *reader, char *line);
} bytecodes[] = {
	{ "ALLOC", read_allocation },
	{ "ALLOCATE", read_allocation },
	{ "DEALLOC", read_deallocation },
	{ "DEALLOCATE", read_deallocation },
	{ "TRANSFER_HOST_TO_DEVICE_ONCE", read_first_upload },
	{ "COPY_IN", read_first_upload },
	{ "TRANSFER_HOST_TO_DEVICE_ALWAYS", read_upload },
	{ "STREAM_IN", read_upload },
	{ "TRANSFER_DEVICE_TO_HOST_ALWAYS", read_download },
	{ "TRANSFER_DEVICE_TO_HOST_ALWAYS_BLOCKING", read_download },
	{ "STREAM_OUT", read_download },
	{ "STREAM_OUT_BLOCKING", read_download },
	{ "LAUNCH", read_launch },
	{ "EXECUTION_GRAPH_END_CAPTURE", read_capture },
	{ "EXECUTION_GRAPH_LAUNCH", read_replay },
	{ "END", read_end },
	{ "EXECUTION_GRAPH_BEGIN_CAPTURE" },
	{ "EXECUTION_GRAPH_DESTROY" },
	{ "ON_DEVICE" },
	{ "ON_DEVICE_BUFFER" },
	{ "PERSIST" },
	{ "ADD_DEPENDENCY" },
	{ "BARRIER" },
};

// Some versions print an object straight after its bytecode, so this takes the longest name that fits.
static const struct bytecode *find_bytecode(const char *text)
{
	const struct bytecode *best = NULL;
	for (const struct bytecode *code = bytecodes; code < bytecodes + COUNT_OF(bytecodes); code++)
		if (starts_with(text, code->name) && (!best || strlen(code->name) > strlen(best->name)))
			best = code;
	const char *after = best ? text + strlen(best->name) : NULL;
	return best && *after != '_' && !isupper((unsigned char)*after) ? best : NULL;
}

static void read_line(struct reader *reader, const char *start, size_t length)
{
	if (memmem(start, length, HEADER, strlen(HEADER)))
		close_block(reader, false);
	const char *mark = memmem(start, length, "bc:", 3) ?: memmem(start, length, "vm:", 3);
	if (!mark)
		return;
	scoped(mem) char *copy = estrndup(mark + 3, start + length - mark - 3);
	char *line = trim(copy);
	const struct bytecode *code = find_bytecode(line);
	if (code && !reader->block_start)
		reader->block_start = start;
	// Only its newline shows that a line is whole.
	if (!start[length] && !(code && code->read == read_end)) {
		if (code || reader->reading.records)
			log_fault(&reader->reading, start, "is cut off");
		return;
	}
	if (!code)
		return;
	reader->objects->step++;
	reader->reading.records++;
	if (code->read)
		code->read(reader, line + strlen(code->name));
}

struct log_reading read_bytecode_log(const char *text, struct graphs *graphs, struct objects *objects)
{
	struct reader reader = { .graphs = graphs, .objects = objects };
	for (const char *end; *text; text = end + (*end != '\0')) {
		end = strchrnul(text, '\n');
		read_line(&reader, text, end - text);
	}
	close_block(&reader, false);
	drop_map(&reader.captures);
	return reader.reading;
}
