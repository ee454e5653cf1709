#include "unwind/hotspot/methods.h"

#include <sys/param.h>

#include "unwind/hotspot/names.h"

enum { LONGEST_SYMBOL = 1024, LARGEST_LINE_TABLE = 1 << 16, MOST_METHODS = 1 << 18, HAS_LINE_TABLE = 1 };

// "" if there is none. The caller frees it.
static char *symbol_text(const struct vm *vm, uint64_t symbol)
{
	size_t length = vm_read_at_most(vm, symbol, SYMBOL_LENGTH, LONGEST_SYMBOL);
	char *text = ecalloc(length + 1, 1);
	vm_read_some(vm, vm_address(vm, symbol, SYMBOL_TEXT), text, length);
	return text;
}

static char *pool_text(const struct vm *vm, uint64_t pool, uint64_t index)
{
	return symbol_text(vm, index ? vm_word(vm, pool + vm->pool_size + 8 * index) : 0);
}

static struct java_method *read_method(const struct java_methods *methods, uint64_t address)
{
	const struct vm *vm = methods->vm;
	uint64_t body_at = vm_read(vm, address, METHOD_BODY);
	struct vm_object body = vm_object(vm, body_at);
	uint64_t pool = vm_field(vm, &body, BODY_POOL), class = vm_read(vm, pool, POOL_HOLDER);
	uint64_t class_name = vm_read(vm, class, CLASS_NAME);
	uint64_t code_size = vm_field(vm, &body, BODY_CODE_SIZE), size = 8 * vm_field(vm, &body, BODY_WORDS);
	if (!class_name || (body_at | pool | class) % 8 || code_size > UINT16_MAX ||
	    size < vm->body_size + code_size)
		return NULL;
	scoped(mem) char *class_text = symbol_text(vm, class_name);
	scoped(mem) char *method_text = pool_text(vm, pool, vm_field(vm, &body, BODY_NAME));
	scoped(mem) char *source_file = pool_text(
		vm, pool, vm_read(vm, pool, POOL_SOURCE_FILE) ?: vm_read(vm, class, CLASS_SOURCE_FILE));
	if (!*class_text || !*method_text)
		return NULL;
	struct java_name name = { class_text, method_text, source_file };
	struct java_method *method = ecalloc(1, sizeof(*method));
	*method = (struct java_method){ .function = java_function(methods->book, name),
					.path = java_source_path(name),
					.bytecodes = body_at + vm->body_size,
					.code_size = code_size,
					.class = class,
					.class_name = class_name };
	if (vm_field(vm, &body, BODY_FLAGS) & HAS_LINE_TABLE)
		method->line_table_size = MIN(size - vm->body_size - code_size, LARGEST_LINE_TABLE);
	return method;
}

static void free_method(struct java_method *method)
{
	free(method->path);
	free(method);
}

// One in a process that is gone stays what it was.
static bool is_replaced(const struct vm *vm, uint64_t address, const struct java_method *method)
{
	uint64_t body = vm_read(vm, address, METHOD_BODY);
	return body && (body + vm->body_size != method->bytecodes ||
			vm_read(vm, method->class, CLASS_NAME) != method->class_name);
}

const struct java_method *java_method_at(struct java_methods *methods, uint64_t address)
{
	struct java_method *method = map_pointer(&methods->by_address, address);
	bool is_stale = method && freshness_wants_check(&method->freshness, methods->moment) &&
			is_replaced(methods->vm, address, method);
	if (is_stale) {
		free_method(take(method));
		map_remove(&methods->by_address, address);
	}
	if (!method && (method = read_method(methods, address))) {
		if (methods->by_address.count >= MOST_METHODS)
			drop_java_methods(methods);
		method->freshness = freshness_now(methods->moment, is_stale);
		map_insert(&methods->by_address, address)->pointer = method;
	}
	return method && freshness_is_sure(method->freshness, methods->moment) ? method : NULL;
}

static uint32_t next_difference(const struct vm *vm, struct vm_stream *stream)
{
	uint32_t number = vm_next_number(vm, stream);
	return number >> 1 ^ -(number & 1);
}

// Each entry is the distance to the next pair of bytecode index and line, which need not be in order.
struct sampled_site *java_method_line(const struct java_methods *methods, const struct java_method *method,
				      uint32_t bytecode_index)
{
	enum { LONG_FORM = 0xff };
	const struct vm *vm = methods->vm;
	scoped(mem) uint8_t *table = ecalloc(method->line_table_size + 1, 1);
	vm_read_some(vm, method->bytecodes + method->code_size, table, method->line_table_size);
	struct vm_stream stream = { table, table + method->line_table_size };
	uint32_t index = 0, line = 0, best_index = 0, best_line = 0;
	while (stream.at < stream.end && *stream.at) {
		uint8_t both = *stream.at++;
		index += both == LONG_FORM ? next_difference(vm, &stream) : both >> 3;
		line += both == LONG_FORM ? next_difference(vm, &stream) : both & 7;
		if (index <= bytecode_index && index >= best_index) {
			best_index = index;
			best_line = line;
		}
	}
	return best_line && best_line <= UINT16_MAX
		       ? codebook_source_line(methods->book, method->function, method->path, (int)best_line)
		       : NULL;
}

void drop_java_methods(struct java_methods *methods)
{
	map_each (entry, &methods->by_address)
		free_method(entry->pointer);
	drop_map(&methods->by_address);
}
