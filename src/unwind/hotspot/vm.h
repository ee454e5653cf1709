// vm.h: reads HotSpot's structures from outside, by the tables of fields and types that it exports for
// debuggers. A read that fails gives 0.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The same thing moves from one class to another between versions, and some are only in some.
enum vm_field {
	VM_VERSION,
	VM_CODE_HEAPS,
	VM_CODE_HEAP,
	VM_INTERPRETER,
	VM_CALL_STUB_RETURN,
	VM_COUNTERS,
	COUNTERS_FIRST,
	COUNTERS_COUNT,
	COUNTER_SIZE,
	COUNTER_NAME,
	COUNTER_VALUE,
	ARRAY_LENGTH,
	ARRAY_DATA,
	HEAP_MEMORY,
	HEAP_SEGMENT_MAP,
	HEAP_SEGMENT_SHIFT,
	SPACE_START,
	SPACE_END,
	BLOCK_IS_USED,
	BLOB_NAME,
	BLOB_SIZE,
	BLOB_FRAME_WORDS,
	BLOB_FRAME_COMPLETE,
	BLOB_CODE,
	BLOB_CODE_OFFSET,
	BLOB_DATA_OFFSET,
	BLOB_MUTABLE_DATA,
	BLOB_RELOCATION_SIZE,
	NMETHOD_METHOD,
	NMETHOD_ID,
	NMETHOD_STUB_OFFSET,
	NMETHOD_ORIGINAL_PC,
	NMETHOD_IMMUTABLE_DATA,
	NMETHOD_METADATA_OFFSET,
	NMETHOD_SCOPES,
	NMETHOD_SCOPES_OFFSET,
	NMETHOD_POINTS_OFFSET,
	NMETHOD_DEPENDENCIES_OFFSET,
	QUEUE_BUFFER,
	QUEUE_END,
	CODELET_SIZE,
	CODELET_NAME,
	METHOD_BODY,
	BODY_POOL,
	BODY_WORDS,
	BODY_FLAGS,
	BODY_CODE_SIZE,
	BODY_NAME,
	POOL_HOLDER,
	POOL_SOURCE_FILE,
	CLASS_NAME,
	CLASS_SOURCE_FILE,
	SYMBOL_LENGTH,
	SYMBOL_TEXT,
	VM_FIELDS
};

enum { LARGEST_OBJECT = 512, LONGEST_VM_NAME = 96 };

// Start with { .memory = the process's /proc/PID/mem }.
struct vm {
	int memory;
	struct {
		uint64_t at;  // its offset, or a static's address
		uint8_t size; // 0 if this version lacks it
	} fields[VM_FIELDS];
	uint32_t body_size, pool_size, block_size; // of ConstMethod, ConstantPool and HeapBlock
	int version;                               // Java's
};

// The start of a structure, read at once.
struct vm_object {
	uint8_t bytes[LARGEST_OBJECT + sizeof(uint64_t)];
};

struct vm_name {
	char text[LONGEST_VM_NAME];
};

// Gives the address of an exported variable, or 0.
typedef uint64_t variable_finder(void *context, const char *name);

// False if the process is gone, or lacks a field that all known versions have.
bool vm_learn_layout(struct vm *vm, variable_finder *find, void *context);

static inline bool vm_has(const struct vm *vm, enum vm_field field)
{
	return vm->fields[field].size;
}

static inline uint64_t vm_address(const struct vm *vm, uint64_t object, enum vm_field field)
{
	return object + vm->fields[field].at;
}

// `object` is 0 for a static.
uint64_t vm_read(const struct vm *vm, uint64_t object, enum vm_field field);
// A length, read once: it may change between two readings.
uint64_t vm_read_at_most(const struct vm *vm, uint64_t object, enum vm_field field, uint64_t most);
uint64_t vm_word(const struct vm *vm, uint64_t address);
// As much as is there; the rest becomes zeros.
void vm_read_some(const struct vm *vm, uint64_t address, void *bytes, size_t size);
struct vm_object vm_object(const struct vm *vm, uint64_t address);
uint64_t vm_field(const struct vm *vm, const struct vm_object *object, enum vm_field field);
// A C string, cut to fit.
struct vm_name vm_name(const struct vm *vm, uint64_t address);

// HotSpot's compressed numbers.
struct vm_stream {
	const uint8_t *at, *end;
};

uint32_t vm_next_number(const struct vm *vm, struct vm_stream *stream);
