// An interpreter's memory is made up for each version, with one thread that is in a few functions. Undamaged
// it reads back as it was made; damaged, whatever is read is within bounds.
#include "fuzz.h"
#include "unwind/python/line_table.h"
#include "unwind/python/reader.h"

enum { OBJECT_SIZE = 1024, MOST_OBJECTS = 40, DEPTH = 3, GLIBC_TID = 0x2d0, FIRST_LINE = 7 };

struct heap {
	struct python_runtime runtime;
	size_t count;
	uint8_t objects[MOST_OBJECTS][OBJECT_SIZE];
};

static uint64_t new_object(struct heap *heap)
{
	return (uintptr_t)heap->objects[heap->count++];
}

static void put(uint64_t address, uint64_t value, size_t size)
{
	memcpy((void *)address, &value, size);
}

static uint64_t set(const struct heap *heap, uint64_t object, enum python_field field, uint64_t value)
{
	put(object + heap->runtime.at[field], value, sizeof(value));
	return value;
}

static uint64_t new_string(struct heap *heap, const char *text)
{
	enum { LENGTH = 16, FLAGS = 32, COMPACT_ASCII = 0x64 };
	uint64_t string = new_object(heap);
	put(string + LENGTH, strlen(text), sizeof(uint64_t));
	put(string + FLAGS, COMPACT_ASCII, 1);
	strcpy((char *)string + heap->runtime.at[ASCII_HEADER_SIZE], text);
	return string;
}

static uint64_t new_frame(struct heap *heap, uint64_t type, uint64_t previous)
{
	uint64_t frame = new_object(heap), code = set(heap, frame, FRAME_CODE, new_object(heap));
	set(heap, frame, FRAME_PREVIOUS, previous);
	set(heap, code, OBJECT_TYPE, type);
	set(heap, code, CODE_NAME, new_string(heap, "work"));
	set(heap, code, CODE_PATH, new_string(heap, "/made/up.py"));
	set(heap, code, CODE_LINE_TABLE, new_object(heap));
	set(heap, code, CODE_FIRST_LINE, FIRST_LINE);
	return frame;
}

// Each field has a word of its own, beyond the header.
static void make_up(struct heap *heap, int minor)
{
	enum { TYPE_NAME = 24, HEADER_SIZE = 48 };
	heap->runtime = (struct python_runtime){ new_object(heap), minor };
	for (size_t field = 0; field < PYTHON_FIELDS; field++)
		heap->runtime.at[field] = HEADER_SIZE + field * sizeof(uint64_t);
	heap->runtime.at[OBJECT_TYPE] = sizeof(uint64_t);
	uint64_t interpreter = set(heap, heap->runtime.address, RUNTIME_INTERPRETERS, new_object(heap));
	uint64_t thread = set(heap, interpreter, INTERPRETER_THREADS, new_object(heap));
	put(set(heap, thread, THREAD_PTHREAD, new_object(heap)) + GLIBC_TID, gettid(), sizeof(pid_t));
	uint64_t type = new_object(heap), frame = 0;
	put(type + TYPE_NAME, (uintptr_t) "code", sizeof(uint64_t));
	for (int depth = 0; depth < DEPTH; depth++)
		frame = new_frame(heap, type, frame);
	if (minor == 11 || minor == 12)
		set(heap, set(heap, thread, THREAD_FRAME, new_object(heap)), C_FRAME_FRAME, frame);
	else
		set(heap, thread, THREAD_FRAME, frame);
}

// Pointers to other objects make cycles, and objects of the wrong kind.
static void damage(struct input *input, struct heap *heap)
{
	uint8_t *object = heap->objects[take_below(input, heap->count)];
	size_t used = heap->runtime.at[PYTHON_FIELDS - 1] + sizeof(uint64_t);
	if (take_below(input, 2))
		scribble(input, object, used);
	else
		set(heap, (uintptr_t)object, take_below(input, PYTHON_FIELDS),
		    (uintptr_t)heap->objects[take_below(input, heap->count)]);
}

static void run(struct input *input)
{
	int minor = 9 + (int)take_below(input, 6);
	line_table_lookup(minor, input->bytes, input->size, (int64_t)(input->size * input->size / 64));
	scoped(mem) struct heap *heap = ecalloc(1, sizeof(*heap));
	make_up(heap, minor);
	scoped(python_reader) struct python_reader reader = { heap->runtime };
	expect(python_knows_thread(&reader, gettid()));
	scoped(python_stack) struct python_stack *whole = python_read_stack(&reader, gettid());
	expect(whole && whole->frames.count == DEPTH && whole->frames.items->line == FIRST_LINE);
	expect(!strcmp(whole->text.items + whole->frames.items[DEPTH - 1].path, "/made/up.py"));

	while (input->size) {
		damage(input, heap);
		reader.may_list_from = 0;
		python_knows_thread(&reader, gettid());
		scoped(python_stack) struct python_stack *stack = python_read_stack(&reader, gettid());
		if (!stack)
			continue;
		expect(stack->frames.count <= MOST_PYTHON_FRAMES &&
		       !stack->text.items[stack->text.count - 1]);
		vec_each (frame, &stack->frames)
			expect(frame->name < stack->text.count && frame->path < stack->text.count);
	}
}

const struct fuzz_target python_frames_target = { run, .rounds = 60 };
