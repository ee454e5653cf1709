#include "unwind/hotspot/vm.h"

#include <string.h>
#include <sys/param.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/scope.h"

enum { MOST_ENTRIES = 4096, LARGEST_ENTRY = 128 };

static const struct known_field {
	const char *type, *name;
	enum vm_field field;
	bool is_optional;
} known_fields[] = {
	{ "Abstract_VM_Version", "_vm_major_version", VM_VERSION },
	{ "CodeCache", "_heaps", VM_CODE_HEAPS, true },
	{ "CodeCache", "_heap", VM_CODE_HEAP, true },
	{ "AbstractInterpreter", "_code", VM_INTERPRETER },
	{ "StubRoutines", "_call_stub_return_address", VM_CALL_STUB_RETURN },
	{ "PerfMemory", "_start", VM_COUNTERS },
	{ "PerfDataPrologue", "entry_offset", COUNTERS_FIRST },
	{ "PerfDataPrologue", "num_entries", COUNTERS_COUNT },
	{ "PerfDataEntry", "entry_length", COUNTER_SIZE },
	{ "PerfDataEntry", "name_offset", COUNTER_NAME },
	{ "PerfDataEntry", "data_offset", COUNTER_VALUE },
	{ "GrowableArrayBase", "_len", ARRAY_LENGTH },
	{ "GenericGrowableArray", "_len", ARRAY_LENGTH },
	{ "GrowableArray<int>", "_data", ARRAY_DATA },
	{ "CodeHeap", "_memory", HEAP_MEMORY },
	{ "CodeHeap", "_segmap", HEAP_SEGMENT_MAP },
	{ "CodeHeap", "_log2_segment_size", HEAP_SEGMENT_SHIFT },
	{ "VirtualSpace", "_low_boundary", SPACE_START },
	{ "VirtualSpace", "_high_boundary", SPACE_END },
	{ "HeapBlock::Header", "_used", BLOCK_IS_USED },
	{ "CodeBlob", "_name", BLOB_NAME },
	{ "CodeBlob", "_size", BLOB_SIZE },
	{ "CodeBlob", "_frame_size", BLOB_FRAME_WORDS },
	{ "CodeBlob", "_frame_complete_offset", BLOB_FRAME_COMPLETE },
	{ "CodeBlob", "_code_begin", BLOB_CODE, true },
	{ "CodeBlob", "_code_offset", BLOB_CODE_OFFSET, true },
	{ "CodeBlob", "_data_offset", BLOB_DATA_OFFSET },
	{ "CodeBlob", "_mutable_data", BLOB_MUTABLE_DATA, true },
	{ "CodeBlob", "_relocation_size", BLOB_RELOCATION_SIZE, true },
	{ "nmethod", "_method", NMETHOD_METHOD },
	{ "CompiledMethod", "_method", NMETHOD_METHOD },
	{ "nmethod", "_compile_id", NMETHOD_ID },
	{ "nmethod", "_stub_offset", NMETHOD_STUB_OFFSET },
	{ "nmethod", "_orig_pc_offset", NMETHOD_ORIGINAL_PC },
	{ "nmethod", "_immutable_data", NMETHOD_IMMUTABLE_DATA, true },
	{ "nmethod", "_metadata_offset", NMETHOD_METADATA_OFFSET, true },
	{ "CompiledMethod", "_scopes_data_begin", NMETHOD_SCOPES, true },
	{ "nmethod", "_scopes_data_offset", NMETHOD_SCOPES_OFFSET, true },
	{ "nmethod", "_scopes_pcs_offset", NMETHOD_POINTS_OFFSET },
	{ "nmethod", "_dependencies_offset", NMETHOD_DEPENDENCIES_OFFSET, true },
	{ "StubQueue", "_stub_buffer", QUEUE_BUFFER },
	{ "StubQueue", "_queue_end", QUEUE_END },
	{ "InterpreterCodelet", "_size", CODELET_SIZE },
	{ "InterpreterCodelet", "_description", CODELET_NAME },
	{ "Method", "_constMethod", METHOD_BODY },
	{ "ConstMethod", "_constants", BODY_POOL },
	{ "ConstMethod", "_constMethod_size", BODY_WORDS },
	{ "ConstMethod", "_flags", BODY_FLAGS },
	{ "ConstMethod", "_flags._flags", BODY_FLAGS },
	{ "ConstMethod", "_code_size", BODY_CODE_SIZE },
	{ "ConstMethod", "_name_index", BODY_NAME },
	{ "ConstantPool", "_pool_holder", POOL_HOLDER },
	{ "ConstantPool", "_source_file_name_index", POOL_SOURCE_FILE, true },
	{ "Klass", "_name", CLASS_NAME },
	{ "InstanceKlass", "_source_file_name_index", CLASS_SOURCE_FILE, true },
	{ "Symbol", "_length", SYMBOL_LENGTH },
	{ "Symbol", "_body", SYMBOL_TEXT },
};

void vm_read_some(const struct vm *vm, uint64_t address, void *bytes, size_t size)
{
	ssize_t got = pread(vm->memory, bytes, size, (off_t)address);
	memset((char *)bytes + MAX(got, 0), 0, size - MAX(got, 0));
}

static uint64_t read_number(const struct vm *vm, uint64_t address, size_t size)
{
	uint64_t number = 0;
	if (size)
		vm_read_some(vm, address, &number, size);
	return number;
}

uint64_t vm_word(const struct vm *vm, uint64_t address)
{
	return read_number(vm, address, sizeof(uint64_t));
}

uint64_t vm_read(const struct vm *vm, uint64_t object, enum vm_field field)
{
	return read_number(vm, vm_address(vm, object, field), vm->fields[field].size);
}

uint64_t vm_read_at_most(const struct vm *vm, uint64_t object, enum vm_field field, uint64_t most)
{
	uint64_t claimed = vm_read(vm, object, field);
	return MIN(claimed, most);
}

struct vm_object vm_object(const struct vm *vm, uint64_t address)
{
	struct vm_object object;
	vm_read_some(vm, address, &object, sizeof(object));
	return object;
}

uint64_t vm_field(const struct vm *vm, const struct vm_object *object, enum vm_field field)
{
	uint64_t number = 0;
	if (vm->fields[field].at <= LARGEST_OBJECT)
		memcpy(&number, object->bytes + vm->fields[field].at, vm->fields[field].size);
	return number;
}

struct vm_name vm_name(const struct vm *vm, uint64_t address)
{
	struct vm_name name = { 0 };
	vm_read_some(vm, address, name.text, sizeof(name.text) - 1);
	return name;
}

// Pack200's UNSIGNED5, which from Java 20 avoids zero bytes.
uint32_t vm_next_number(const struct vm *vm, struct vm_stream *stream)
{
	enum { MOST_BYTES = 5, BITS = 6, FIRST_CONTINUING = 192 };
	uint32_t sum = 0, least = vm->version >= 20;
	for (int i = 0; i < MOST_BYTES && stream->at < stream->end; i++) {
		uint32_t byte = *stream->at++;
		sum += (byte - least) << BITS * i;
		if (byte < FIRST_CONTINUING)
			break;
	}
	return sum;
}

// One of the exported tables, whose own layout is exported too.
struct exported_table {
	const struct vm *vm;
	variable_finder *find;
	void *context;
	uint8_t *entries;
	uint64_t stride;
};

static uint64_t exported(const struct exported_table *table, const char *name)
{
	return vm_word(table->vm, table->find(table->context, name));
}

// Its entries end where a name is NULL.
static void load_table(struct exported_table *table, const char *start, const char *stride)
{
	uint64_t claimed = exported(table, stride);
	table->stride = MIN(claimed, LARGEST_ENTRY);
	vm_read_some(table->vm, exported(table, start), table->entries, MOST_ENTRIES * table->stride);
}

static uint64_t cell(const struct exported_table *table, size_t row, uint64_t column)
{
	uint64_t value = 0;
	if (row < MOST_ENTRIES && column < LARGEST_ENTRY)
		memcpy(&value, table->entries + row * table->stride + column, sizeof(value));
	return value;
}

// By the hash of each type's name.
static struct map read_sizes(struct exported_table *table)
{
	load_table(table, "gHotSpotVMTypes", "gHotSpotVMTypeEntryArrayStride");
	uint64_t name = exported(table, "gHotSpotVMTypeEntryTypeNameOffset");
	uint64_t size = exported(table, "gHotSpotVMTypeEntrySizeOffset");
	struct map sizes = { 0 };
	for (size_t row = 0; cell(table, row, name); row++)
		map_insert(&sizes, hash_text(vm_name(table->vm, cell(table, row, name)).text))->number =
			cell(table, row, size);
	return sizes;
}

// Pointers are not listed.
static uint32_t size_of(const struct map *sizes, const char *type)
{
	const struct map_entry *size = map_find(sizes, hash_text(type));
	return size && size->number && size->number <= LARGEST_OBJECT ? size->number : sizeof(uint64_t);
}

static void read_fields(struct vm *vm, struct exported_table *table, const struct map *sizes)
{
	load_table(table, "gHotSpotVMStructs", "gHotSpotVMStructEntryArrayStride");
	uint64_t owner = exported(table, "gHotSpotVMStructEntryTypeNameOffset");
	uint64_t name = exported(table, "gHotSpotVMStructEntryFieldNameOffset");
	uint64_t type = exported(table, "gHotSpotVMStructEntryTypeStringOffset");
	uint64_t offset = exported(table, "gHotSpotVMStructEntryOffsetOffset");
	uint64_t address = exported(table, "gHotSpotVMStructEntryAddressOffset");
	struct vm_name owner_name, field_name;
	for (size_t row = 0; cell(table, row, owner); row++) {
		if (!row || cell(table, row, owner) != cell(table, row - 1, owner))
			owner_name = vm_name(vm, cell(table, row, owner));
		*field_name.text = '\0';
		for (const struct known_field *known = known_fields;
		     known < known_fields + COUNT_OF(known_fields); known++) {
			if (strcmp(known->type, owner_name.text) != 0)
				continue;
			if (!*field_name.text)
				field_name = vm_name(vm, cell(table, row, name));
			if (strcmp(known->name, field_name.text) != 0)
				continue;
			uint32_t size = size_of(sizes, vm_name(vm, cell(table, row, type)).text);
			vm->fields[known->field].at = cell(table, row, address) ?: cell(table, row, offset);
			vm->fields[known->field].size = MIN(size, sizeof(uint64_t));
		}
	}
}

bool vm_learn_layout(struct vm *vm, variable_finder *find, void *context)
{
	scoped(mem) uint8_t *entries = ecalloc(MOST_ENTRIES + 2, LARGEST_ENTRY);
	struct exported_table table = { vm, find, context, entries };
	scoped(map) struct map sizes = read_sizes(&table);
	read_fields(vm, &table, &sizes);
	vm->body_size = size_of(&sizes, "ConstMethod");
	vm->pool_size = size_of(&sizes, "ConstantPool");
	vm->block_size = size_of(&sizes, "HeapBlock");
	// Java 8 has one code heap, and its HotSpot has a number of its own.
	vm->version = vm_has(vm, VM_CODE_HEAP) ? 8 : (int)vm_read(vm, 0, VM_VERSION);
	for (size_t i = 0; i < COUNT_OF(known_fields); i++)
		if (!known_fields[i].is_optional && !vm_has(vm, known_fields[i].field))
			return false;
	return true;
}
