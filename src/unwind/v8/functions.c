#include "unwind/v8/functions.h"

#include <string.h>
#include <sys/param.h>
#include <sys/user.h>

#include "base/search.h"
#include "base/text.h"
#include "launch/proc.h"

enum {
	WORD = sizeof(uint64_t),
	LONGEST_SOURCE = 32 << 20,
	LONGEST_CODE = 256 << 10,
	MOST_INLINE_LOCALS = 75, // the names of more are in a table
	CODE_FIELDS = 3,         // the first, which hold its bytecode or what it needs to go back to that
	FUNCTION_TYPES = 17,     // plain functions come first, then kinds of constructor
};

typedef VEC(uint32_t) positions_t;

static bool is_small_integer(uint64_t word)
{
	return !(uint32_t)word;
}

static int line_of(struct v8_functions *functions, uint64_t script, const char *path, uint32_t position)
{
	struct v8_heap *heap = &functions->heap;
	uint64_t source = v8_field(heap, script, heap->layout.script_source);
	uint64_t length = (uint32_t)v8_field(heap, source, heap->layout.string_length);
	struct map_entry *entry = map_insert(&functions->line_starts, hash_text(path) ^ length);
	if (!entry->pointer) {
		entry->pointer = ecalloc(1, sizeof(positions_t));
		scoped(vec) utf16_t text = v8_string(heap, source, LONGEST_SOURCE);
		for (size_t i = 0; i < text.count; i++)
			if (!i || text.items[i - 1] == '\n')
				vec_push((positions_t *)entry->pointer, i);
	}
	const positions_t *starts = entry->pointer;
	return (int)COUNT_LEADING(i, starts->count, starts->items[i] <= position);
}

// After a ScopeInfo's variables come its name, a number, the name that V8 has inferred from an assignment
// and, before V8 13, where its source starts. The caller frees the name.
static char *read_scope(struct v8_heap *heap, uint64_t scope, uint32_t *position)
{
	const struct v8_layout *layout = &heap->layout;
	int64_t count =
		(int64_t)(v8_field(heap, scope, WORD * (1 + (int64_t)layout->scope_local_count)) >> 32);
	uint64_t tail[4];
	v8_read(heap, scope,
		WORD * (1 + layout->scope_locals + count + (count < MOST_INLINE_LOCALS ? count : 1)), tail,
		sizeof(tail));
	bool is_position_fixed = layout->scope_locals > layout->scope_local_count + 1;
	uint64_t start = is_position_fixed
				 ? v8_field(heap, scope, WORD * (2 + (int64_t)layout->scope_local_count))
				 : tail[3];
	*position =
		is_small_integer(start) && (is_position_fixed || v8_is_pointer(tail[2])) ? start >> 32 : 0;
	return v8_text(heap, tail[0]) ?: v8_text(heap, tail[2]);
}

static int64_t add_function(struct v8_functions *functions, uint64_t shared)
{
	struct v8_heap *heap = &functions->heap;
	uint64_t named = v8_field(heap, shared, heap->layout.shared_name);
	uint64_t script = v8_field(heap, shared, heap->layout.shared_script);
	uint32_t position = 0;
	bool is_compiled = v8_type(heap, named) == heap->layout.scope_type;
	scoped(mem) char *name = is_compiled ? read_scope(heap, named, &position) : v8_text(heap, named);
	if (v8_type(heap, script) != heap->layout.script_type)
		return name ? codebook_source_function(functions->book, "JavaScript", "[V8]", 0, name) : 0;
	scoped(mem) char *url = v8_text(heap, v8_field(heap, script, heap->layout.script_name));
	const char *path = !url ? "[eval]" : starts_with(url, "file://") ? url + strlen("file://") : url;
	int line = is_compiled ? line_of(functions, script, path, position) : 0;
	name = name ?: eformat("(anonymous %s:%d)", base_name(path), line);
	return codebook_source_function(functions->book, "JavaScript", path, line, name);
}

static int64_t row_of(struct v8_functions *functions, uint64_t shared)
{
	const struct map_entry *known = map_find(&functions->rows, shared);
	if (known)
		return (int64_t)known->number;
	if (v8_type(&functions->heap, shared) != functions->heap.layout.shared_type)
		return 0;
	int64_t row = add_function(functions, shared);
	map_insert(&functions->rows, shared)->number = row;
	return row;
}

// Where no offset is exported: the first of an object's leading fields that is of this type, or 0.
static uint64_t field_of_type(struct v8_heap *heap, uint64_t object, int type, size_t fields)
{
	uint64_t words[16];
	v8_read(heap, object, WORD, words, fields * WORD);
	for (size_t i = 0; i < fields; i++)
		if (v8_type(heap, words[i]) == type)
			return words[i];
	return 0;
}

// Directly, or by way of its baseline code.
static bool has_bytecode(struct v8_heap *heap, uint64_t shared, uint64_t bytecode)
{
	uint64_t data = v8_field(heap, shared, WORD);
	if (data == bytecode || v8_type(heap, data) == heap->layout.bytecode_type)
		return data == bytecode;
	// Before V8 11 a container stands in front of the code.
	uint64_t code = v8_type(heap, data) == heap->layout.code_type
				? data
				: field_of_type(heap, data, heap->layout.code_type, 2);
	return field_of_type(heap, code, heap->layout.bytecode_type, CODE_FIELDS) == bytecode;
}

int64_t v8_function_of_frame(struct v8_functions *functions, uint64_t closure, uint64_t bytecode)
{
	struct v8_heap *heap = &functions->heap;
	const struct map_entry *known = map_find(&functions->rows, bytecode + 1);
	if (known)
		return (int64_t)known->number;
	if ((unsigned)(v8_type(heap, closure) - heap->layout.function_type) >= FUNCTION_TYPES)
		return 0;
	uint64_t shared = v8_field(heap, closure, heap->layout.function_shared);
	if (v8_type(heap, bytecode) != heap->layout.bytecode_type)
		return row_of(functions, shared);
	int64_t row = has_bytecode(heap, shared, bytecode) ? row_of(functions, shared) : 0;
	if (row)
		map_insert(&functions->rows, bytecode + 1)->number = row;
	return row;
}

// Machine code lies in a heap object, whose first word is its map.
static uint64_t find_stream(struct v8_heap *heap, uint64_t address)
{
	uint64_t words[PAGE_SIZE / WORD];
	for (uint64_t page = address & -PAGE_SIZE; address - page < LONGEST_CODE; page -= PAGE_SIZE) {
		if (!remote_read(heap->memory, page, words, sizeof(words)))
			return 0;
		for (size_t i = MIN((address - page) / WORD, COUNT_OF(words)); i--;)
			if (!(words[i] >> 47) && v8_type_by_map(heap, words[i]) == heap->layout.stream_type)
				return page + i * WORD + 1;
	}
	return 0;
}

// What optimised code keeps for going back to the interpreter names its function, lately through a wrapper.
static int64_t function_of_stream(struct v8_functions *functions, uint64_t stream)
{
	enum { DEOPTIMISATION_FIELDS = 12 };
	struct v8_heap *heap = &functions->heap;
	const struct v8_layout *layout = &heap->layout;
	uint64_t code = layout->stream_type == layout->code_type
				? stream
				: field_of_type(heap, stream, layout->code_type, 1);
	if (!code || field_of_type(heap, code, layout->bytecode_type, CODE_FIELDS))
		return 0;
	for (int64_t i = 1; i <= CODE_FIELDS; i++) {
		uint64_t fields[DEOPTIMISATION_FIELDS];
		v8_read(heap, v8_field(heap, code, i * WORD), WORD, fields, sizeof(fields));
		for (size_t at = 1; at < COUNT_OF(fields) && at <= fields[0] >> 32; at++) {
			int type = v8_type(heap, fields[at]);
			if (type == layout->shared_type)
				return row_of(functions, fields[at]);
			if (type > 0 && type == layout->wrapper_type)
				return row_of(functions, v8_field(heap, fields[at], WORD));
		}
	}
	return 0;
}

// A frame is built by `push rbp; mov rbp, rsp`, and taken down by `mov rsp, rbp; pop rbp` just before a
// `ret`.
static uint32_t frameless_size(const struct v8_heap *heap, uint64_t stream, uint64_t address)
{
	enum { PROLOGUE_WITHIN = 192, BEHIND = 10 };
	uint8_t bytes[PROLOGUE_WITHIN];
	v8_read(heap, stream, 0, bytes, sizeof(bytes));
	const uint8_t *push = memmem(bytes, sizeof(bytes), "\x55\x48\x89\xe5", 4);
	uint64_t offset = address - (stream - 1);
	if (push && offset <= (uint64_t)(push - bytes) + 1)
		return offset > (uint64_t)(push - bytes) ? 2 * WORD : WORD;
	v8_read(heap, stream, (int64_t)offset - BEHIND, bytes, BEHIND);
	const uint8_t *pop = memmem(bytes, BEHIND, "\x48\x8b\xe5\x5d", 4);
	return pop && !memchr(pop, 0xc2, bytes + BEHIND - pop) ? WORD : 0;
}

struct optimised_place v8_optimised_at(struct v8_functions *functions, uint64_t address)
{
	struct optimised_place place = { 0 };
	const struct map_entry *known = map_find(&functions->places, address);
	if (known)
		return *(struct optimised_place *)memcpy(&place, &known->number, sizeof(place));
	const struct span *span = spans_find(&functions->code, address);
	uint64_t stream = span ? span->start : find_stream(&functions->heap, address);
	if (stream && !span) {
		span = spans_find(&functions->code, stream);
		uint64_t row = span && span->start == stream
				       ? span->origin
				       : (uint64_t)function_of_stream(functions, stream);
		spans_cover(&functions->code, (struct span){ stream, address + 1, row });
		place.function = row;
	} else if (span) {
		place.function = span->origin;
	}
	if (place.function)
		place.frameless = frameless_size(&functions->heap, stream, address);
	memcpy(&map_insert(&functions->places, address)->number, &place, sizeof(place));
	return place;
}

void v8_forget_addresses(struct v8_functions *functions)
{
	drop_map(&functions->heap.types);
	drop_map(&functions->rows);
	drop_map(&functions->places);
	vec_free(&functions->code);
}

void drop_v8_functions(struct v8_functions *functions)
{
	v8_forget_addresses(functions);
	map_each (entry, &functions->line_starts)
		drop_vec(entry->pointer);
	drop_map_and_values(&functions->line_starts);
	drop_fd(&functions->heap.memory);
}
