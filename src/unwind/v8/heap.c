#include "unwind/v8/heap.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "binary/loaded.h"
#include "launch/proc.h"

#define PREFIX "v8dbg_"

// The low bits of a string's type.
enum { SEQUENTIAL = 0, JOINED = 1, EXTERNAL = 2, SLICED = 3, THIN = 5, FORM_MASK = 7, ONE_BYTE = 8 };
enum { LONGEST_TEXT = 1024, MOST_PIECES = 64, MOST_MAPS = 1 << 16 };

// 0 if it lies in .bss.
static int32_t value_of(const struct image *image, const Elf64_Sym *symbol)
{
	int32_t value;
	memcpy(&value, image_bytes_at(image, symbol->st_value, sizeof(value)) ?: (uint8_t[4]){ 0 },
	       sizeof(value));
	return value;
}

bool v8_read_layout(const struct image *image, struct v8_layout *layout)
{
	struct symbol_table exports = image_exports(image);
	for (size_t i = 0; i < exports.count; i++) {
		Elf64_Sym symbol;
		const char *name = symbol_table_get(&exports, i, &symbol);
		if (!starts_with(name, PREFIX))
			continue;
		name += strlen(PREFIX);
#define TAKE(field, start)                                                                                   \
	layout->field = starts_with(name, start) ? value_of(image, &symbol) : layout->field;
		EACH_V8_CONSTANT(TAKE)
		TAKE(stream_type, "type_InstructionStream__")
		TAKE(wrapper_type, "type_SharedFunctionInfoWrapper__")
	}
	layout->stream_type = layout->stream_type ?: layout->code_type;
#define IS_KNOWN(field, start) layout->field &&
	return EACH_V8_CONSTANT(IS_KNOWN) layout->integer_shift == 31;
}

void v8_read(const struct v8_heap *heap, uint64_t object, int64_t offset, void *bytes, size_t size)
{
	if (!v8_is_pointer(object) || !remote_read(heap->memory, object - 1 + offset, bytes, size))
		memset(bytes, 0, size);
}

uint64_t v8_field(const struct v8_heap *heap, uint64_t object, int64_t offset)
{
	uint64_t word;
	v8_read(heap, object, offset, &word, sizeof(word));
	return word;
}

// The map of a map is its own map.
int v8_type_by_map(struct v8_heap *heap, uint64_t map)
{
	const struct map_entry *known = map_find(&heap->types, map);
	if (known)
		return (int)known->number;
	uint64_t meta = v8_field(heap, map, 0);
	if (!meta || v8_field(heap, meta, 0) != meta)
		return -1;
	if (heap->types.count >= MOST_MAPS)
		drop_map(&heap->types);
	return (int)(map_insert(&heap->types, map)->number =
			     (uint16_t)v8_field(heap, map, heap->layout.map_type));
}

int v8_type(struct v8_heap *heap, uint64_t object)
{
	return v8_type_by_map(heap, v8_field(heap, object, 0));
}

bool v8_is_string(struct v8_heap *heap, uint64_t object)
{
	int type = v8_type(heap, object);
	return type >= 0 && type < heap->layout.first_non_string;
}

static void append_flat(const struct v8_heap *heap, uint64_t address, bool is_narrow, size_t count,
			utf16_t *text)
{
	vec_reserve(text, text->count + count);
	uint16_t *units = text->items + text->count;
	if (!remote_read(heap->memory, address, units, is_narrow ? count : 2 * count))
		return;
	for (size_t i = count; is_narrow && i--;)
		units[i] = ((const uint8_t *)units)[i];
	text->count += count;
}

// At most `count` units from `skip` on.
static void append(struct v8_heap *heap, uint64_t string, size_t skip, size_t count, int *pieces,
		   utf16_t *text)
{
	if (--*pieces < 0 || !v8_is_string(heap, string))
		return;
	size_t length = (uint32_t)v8_field(heap, string, heap->layout.string_length), before = text->count;
	count = MIN(count, length - MIN(skip, length));
	int type = v8_type(heap, string), body = heap->layout.string_body;
	uint64_t first = v8_field(heap, string, body), second = v8_field(heap, string, body + 8);
	size_t skipped_bytes = type & ONE_BYTE ? skip : 2 * skip;
	switch (type & FORM_MASK) {
	case SEQUENTIAL:
		append_flat(heap, string - 1 + body + skipped_bytes, type & ONE_BYTE, count, text);
		break;
	case EXTERNAL:
		append_flat(heap, second + skipped_bytes, type & ONE_BYTE, count, text);
		break;
	case THIN:
	case SLICED:
		append(heap, first, skip + ((type & FORM_MASK) == SLICED ? second >> 32 : 0), count, pieces,
		       text);
		break;
	case JOINED: // What is sliced has been flattened into the first part.
		append(heap, first, skip, count, pieces, text);
		append(heap, second, 0, count - (text->count - before), pieces, text);
		break;
	default:
		break;
	}
}

utf16_t v8_string(struct v8_heap *heap, uint64_t string, size_t longest)
{
	utf16_t text = { 0 };
	append(heap, string, 0, longest, &(int){ MOST_PIECES }, &text);
	return text;
}

char *v8_text(struct v8_heap *heap, uint64_t string)
{
	scoped(vec) utf16_t units = v8_string(heap, string, LONGEST_TEXT);
	if (!units.count)
		return NULL;
	char *text = ecalloc(units.count + 1, 3), *next = text;
	for (size_t i = 0; i < units.count; i++) {
		uint32_t code = units.items[i];
		if (code >> 10 == 0x36 && i + 1 < units.count && units.items[i + 1] >> 10 == 0x37)
			code = 0x10000 + ((code & 0x3ff) << 10 | (units.items[++i] & 0x3ff));
		int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
		*next++ = (char)((more ? 0xff80 >> more : 0) | code >> 6 * more);
		while (more--)
			*next++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	}
	return text;
}
