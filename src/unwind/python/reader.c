#include "unwind/python/reader.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/utf8.h"
#include "launch/proc.h"
#include "unwind/python/line_table.h"

#define LISTING_SHARE 0.002 // of the time
#define LIST_LASTS_S 0.02

enum {
	MOST_THREADS = 16384,
	FEW_THREADS = 64,                    // to list while one waits
	MOST_LINKS = 4 * MOST_PYTHON_FRAMES, // not every frame is a function's
	LONGEST_TEXT = 1024,
	LONGEST_LINE_TABLE = 256 << 10,

	GLIBC_TID = 0x2d0, // in struct pthread
	MUSL_TID = 0x30,

	// After the header of an object.
	OBJECT_LENGTH = 0,
	TYPE_NAME = 8,
	BYTES_DATA = 16,
	STRING_FLAGS = 16,

	OWNED_BY_C =
		3, // and above: a frame on the native stack, which marks where C code called the interpreter
	REFERENCE_TAGS = 7,
};

struct reading {
	struct python_reader *reader;
	struct python_stack *stack;
	struct map texts; // by a string's address: 1 more than its place in the stack's text
};

static uint64_t word_at(struct python_reader *reader, uint64_t address)
{
	return read_cache_number(&reader->cache, address, sizeof(uint64_t));
}

static uint64_t field(struct python_reader *reader, uint64_t object, enum python_field which)
{
	return word_at(reader, object + reader->runtime.at[which]);
}

static int int_field(struct python_reader *reader, uint64_t object, enum python_field which)
{
	return (int)read_cache_number(&reader->cache, object + reader->runtime.at[which], sizeof(int));
}

static uint64_t body_of(const struct python_reader *reader, uint64_t object)
{
	return object + reader->runtime.at[OBJECT_TYPE] + sizeof(uint64_t);
}

// Other threads change the lists meanwhile, so some may be missed until the next time.
static void list_threads(struct python_reader *reader)
{
	double began = clock_own_cpu();
	reader->threads.count = 0;
	int links = 0;
	for (uint64_t interpreter = field(reader, reader->runtime.address, RUNTIME_INTERPRETERS);
	     interpreter && links++ < MOST_THREADS;
	     interpreter = field(reader, interpreter, INTERPRETER_NEXT))
		for (uint64_t state = field(reader, interpreter, INTERPRETER_THREADS);
		     state && links++ < MOST_THREADS; state = field(reader, state, THREAD_NEXT)) {
			uint64_t pthread = field(reader, state, THREAD_PTHREAD);
			vec_push(&reader->threads, { state,
						     pthread,
						     { (pid_t)word_at(reader, pthread + GLIBC_TID),
						       (pid_t)word_at(reader, pthread + MUSL_TID) } });
			drop_read_cache(&reader->cache);
		}
	reader->may_list_from = clock_now() + (clock_own_cpu() - began) / LISTING_SHARE;
}

// Unless that was done too lately. It has a cache of its own, so as not to weigh down the next for frames.
static bool list_again(struct python_reader *reader, pid_t tid)
{
	if (clock_now() < reader->may_list_from)
		return false;
	struct read_cache for_frames = reader->cache;
	reader->cache = (struct read_cache){ .tid = tid };
	list_threads(reader);
	drop_read_cache(&reader->cache);
	reader->cache = for_frames;
	return true;
}

static pid_t inner_tid(struct python_reader *reader, pid_t tid)
{
	if (reader->inner_tids.count > MOST_THREADS)
		drop_map(&reader->inner_tids);
	struct map_entry *entry = map_insert(&reader->inner_tids, tid);
	if (!entry->number) {
		entry->number = proc_inner_id(tid);
		reader->may_list_from = 0; // It is new.
	}
	return (pid_t)entry->number;
}

static bool is_thread(const struct python_thread *thread, pid_t inner)
{
	return inner && (thread->tids[0] == inner || thread->tids[1] == inner);
}

static bool is_listed(const struct python_reader *reader, pid_t inner)
{
	vec_each (thread, &reader->threads)
		if (is_thread(thread, inner))
			return true;
	return false;
}

bool python_knows_thread(struct python_reader *reader, pid_t tid)
{
	pid_t inner = inner_tid(reader, tid);
	if (!is_listed(reader, inner) || clock_now() > reader->may_list_from + LIST_LASTS_S)
		list_again(reader, tid);
	return is_listed(reader, inner);
}

// By its name, since the linker may have moved the type out of the library.
static bool is_code(struct python_reader *reader, uint64_t object)
{
	uint64_t type = field(reader, object, OBJECT_TYPE);
	char name[sizeof("code")];
	if (type && type != reader->code_type &&
	    read_cache_read(&reader->cache, word_at(reader, body_of(reader, type) + TYPE_NAME), name,
			    sizeof(name)) &&
	    !memcmp(name, "code", sizeof(name)))
		reader->code_type = type;
	return type && type == reader->code_type;
}

// A surrogate from U+DC80 on stands for a byte of a path that is no UTF-8.
static void append_character(struct python_stack *stack, uint32_t character)
{
	vec_reserve(&stack->text, stack->text.count + sizeof(character));
	char *end = stack->text.items + stack->text.count;
	if (character >> 7 == 0xdc80 >> 7) {
		*end = (char)character;
		stack->text.count++;
	} else {
		stack->text.count += utf8_encode(character && character <= 0x10ffff ? character : '?', end);
	}
}

static bool append_string(struct python_reader *reader, uint64_t string, struct python_stack *stack)
{
	enum { WIDTH = 7, COMPACT = 8, ASCII = 16 };
	uint64_t body = body_of(reader, string), flags = word_at(reader, body + STRING_FLAGS);
	// These follow two bits, or in later builds without the GIL a byte.
	flags >>= flags >> 2 & WIDTH ? 2 : 8;
	size_t width = flags & WIDTH, length = MIN(word_at(reader, body + OBJECT_LENGTH), LONGEST_TEXT);
	size_t longer_header = reader->runtime.minor < 12 ? 24 : 16;
	bool is_ascii = (flags & (COMPACT | ASCII)) == (COMPACT | ASCII);
	uint64_t data = string + reader->runtime.at[ASCII_HEADER_SIZE] + (is_ascii ? 0 : longer_header);
	uint8_t units[LONGEST_TEXT * sizeof(uint32_t)];
	if ((width != 1 && width != 2 && width != 4) ||
	    !read_cache_read(&reader->cache, flags & COMPACT ? data : word_at(reader, data), units,
			     length * width))
		return false;
	for (size_t i = 0; i < length; i++) {
		uint32_t character = 0;
		memcpy(&character, units + i * width, width);
		append_character(stack, character);
	}
	vec_push(&stack->text, '\0');
	return true;
}

static bool read_text(struct reading *reading, uint64_t string, uint32_t *place)
{
	struct map_entry *entry = map_insert(&reading->texts, string);
	bool is_known = entry->number;
	entry->number = entry->number ?: reading->stack->text.count + 1;
	*place = entry->number - 1;
	return is_known || append_string(reading->reader, string, reading->stack);
}

// In bytes; negative before the first.
static int64_t instruction_offset(struct python_reader *reader, uint64_t frame, uint64_t code)
{
	const struct python_runtime *runtime = &reader->runtime;
	if (runtime->minor < 11)
		return (int64_t)int_field(reader, frame, FRAME_INSTRUCTION) * (runtime->minor == 9 ? 1 : 2);
	uint64_t first = code + runtime->at[CODE_INSTRUCTIONS];
	if (runtime->at[CODE_COPIES]) // a length, and then their addresses
		first = word_at(reader, field(reader, code, CODE_COPIES) +
						sizeof(uint64_t) *
							(1ULL + int_field(reader, frame, FRAME_CODE_COPY)));
	return (int32_t)(field(reader, frame, FRAME_INSTRUCTION) - first);
}

// 0 if it is not known.
static int read_line(struct python_reader *reader, uint64_t frame, uint64_t code)
{
	uint64_t body = body_of(reader, field(reader, code, CODE_LINE_TABLE));
	size_t size = word_at(reader, body + OBJECT_LENGTH);
	if (size > LONGEST_LINE_TABLE)
		return 0;
	scoped(mem) uint8_t *table = erealloc(NULL, size + 1, 1);
	if (!read_cache_read(&reader->cache, body + BYTES_DATA, table, size))
		return 0;
	return (int)((unsigned)int_field(reader, code, CODE_FIRST_LINE) +
		     line_table_lookup(reader->runtime.minor, table, size,
				       instruction_offset(reader, frame, code)));
}

static bool read_frame(struct reading *reading, uint64_t address)
{
	struct python_reader *reader = reading->reader;
	struct python_stack *stack = reading->stack;
	uint64_t code = field(reader, address, FRAME_CODE) & ~(uint64_t)REFERENCE_TAGS;
	struct python_frame frame = { .first_line = int_field(reader, code, CODE_FIRST_LINE) };
	if (!is_code(reader, code) || !read_text(reading, field(reader, code, CODE_NAME), &frame.name) ||
	    !read_text(reading, field(reader, code, CODE_PATH), &frame.path))
		return false;
	// From 3.13 a frame of the interpreter's own, which has no file, checks what __init__ returns.
	if (frame.name == frame.path && !frame.first_line)
		return true;
	if (stack->frames.count <= reader->more_lines)
		frame.line = read_line(reader, address, code);
	vec_push(&stack->frames, frame);
	return true;
}

// One call of the interpreter runs these, up to the last that has no anchor yet.
static void set_anchor(struct python_stack *stack, uint64_t anchor)
{
	for (size_t i = stack->frames.count; i-- && !stack->frames.items[i].anchor;)
		stack->frames.items[i].anchor = anchor;
}

static bool read_chain(struct reading *reading, uint64_t state)
{
	struct python_reader *reader = reading->reader;
	struct python_stack *stack = reading->stack;
	int minor = reader->runtime.minor;
	uint64_t c_frame = minor == 11 || minor == 12 ? field(reader, state, THREAD_FRAME) : 0;
	uint64_t frame = c_frame ? field(reader, c_frame, C_FRAME_FRAME) : field(reader, state, THREAD_FRAME);
	for (int links = 0; frame; links++) {
		if (links == MOST_LINKS)
			return false;
		uint8_t owner = minor >= 11 ? int_field(reader, frame, FRAME_OWNER) : 0;
		uint64_t previous = field(reader, frame, FRAME_PREVIOUS);
		if (minor >= 12 && owner >= OWNED_BY_C) {
			set_anchor(stack, frame);
		} else if (stack->frames.count == MOST_PYTHON_FRAMES) {
			set_anchor(stack, c_frame);
			return stack->is_cut = true;
		} else if (!read_frame(reading, frame)) {
			return false;
		} else if (minor == 11 && owner) {
			set_anchor(stack, c_frame);
			c_frame = field(reader, c_frame, C_FRAME_PREVIOUS);
			if (field(reader, c_frame, C_FRAME_FRAME) != previous)
				return false;
		}
		frame = previous;
	}
	return true;
}

// A thread has a state in each interpreter that it has entered, and the newest is listed first.
static struct python_stack *read_listed(struct python_reader *reader, pid_t inner)
{
	scoped(python_stack) struct python_stack *stack = ecalloc(1, sizeof(*stack));
	struct reading reading = { reader, stack };
	bool is_sound = true;
	vec_each (thread, &reader->threads)
		if (is_sound && is_thread(thread, inner) &&
		    field(reader, thread->state, THREAD_PTHREAD) == thread->pthread)
			is_sound = read_chain(&reading, thread->state);
	drop_map(&reading.texts);
	return is_sound && stack->frames.count ? take(stack) : NULL;
}

struct python_stack *python_read_stack(struct python_reader *reader, pid_t tid)
{
	pid_t inner = inner_tid(reader, tid);
	read_cache_begin(&reader->cache, tid);
	struct python_stack *stack = read_listed(reader, inner);
	return stack || reader->threads.count > FEW_THREADS || !list_again(reader, tid)
		       ? stack
		       : read_listed(reader, inner);
}

void drop_python_stack(struct python_stack **stack)
{
	if (!*stack)
		return;
	vec_free(&(*stack)->frames);
	vec_free(&(*stack)->text);
	free(take(*stack));
}

void drop_python_reader(struct python_reader *reader)
{
	drop_read_cache(&reader->cache);
	vec_free(&reader->threads);
	drop_map(&reader->inner_tids);
}
