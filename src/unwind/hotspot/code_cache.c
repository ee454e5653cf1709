#include "unwind/hotspot/code_cache.h"

#include <sys/param.h>

enum { MOST_HEAPS = 8, MOST_HOPS = 1024, MOST_NAMED = 2048, MOST_FRAME_WORDS = 1 << 20 };

static void add_heap(struct code_cache *cache, uint64_t heap)
{
	const struct vm *vm = cache->vm;
	uint64_t memory = vm_address(vm, heap, HEAP_MEMORY), map = vm_address(vm, heap, HEAP_SEGMENT_MAP);
	if (heap)
		vec_push(&cache->heaps,
			 { vm_read(vm, memory, SPACE_START), vm_read(vm, memory, SPACE_END),
			   vm_read(vm, map, SPACE_START), vm_read(vm, heap, HEAP_SEGMENT_SHIFT) % 64 });
}

// They are all reserved before any code is generated.
static void find_heaps(struct code_cache *cache)
{
	const struct vm *vm = cache->vm;
	if (!vm_read(vm, 0, VM_CALL_STUB_RETURN))
		return;
	add_heap(cache, vm_read(vm, 0, VM_CODE_HEAP));
	uint64_t list = vm_read(vm, 0, VM_CODE_HEAPS),
		 count = vm_read_at_most(vm, list, ARRAY_LENGTH, MOST_HEAPS);
	for (uint64_t i = 0; i < count; i++)
		add_heap(cache, vm_word(vm, vm_read(vm, list, ARRAY_DATA) + 8 * i));
}

static const struct code_heap *heap_of(const struct code_cache *cache, uint64_t address)
{
	vec_each (heap, &cache->heaps)
		if (address >= heap->start && address < heap->end)
			return heap;
	return NULL;
}

bool code_cache_holds(struct code_cache *cache, uint64_t address)
{
	if (!cache->heaps.count)
		find_heaps(cache);
	return heap_of(cache, address);
}

// Each segment's byte in the map says how far to go back, and is 0 for the first of a block. 0 if it is free.
static uint64_t find_block(const struct vm *vm, const struct code_heap *heap, uint64_t address)
{
	enum { FREE = 0xff };
	uint64_t segment = (address - heap->start) >> heap->segment_shift;
	for (int hops = 0; hops < MOST_HOPS; hops++) {
		uint8_t back;
		vm_read_some(vm, heap->segment_map + segment, &back, 1);
		if (back == FREE || back > segment)
			break;
		if (!back)
			return heap->start + (segment << heap->segment_shift);
		segment -= back;
	}
	return 0;
}

bool code_cache_find(const struct code_cache *cache, uint64_t address, struct blob *blob)
{
	const struct vm *vm = cache->vm;
	const struct code_heap *heap = heap_of(cache, address);
	uint64_t block = heap ? find_block(vm, heap, address) : 0;
	if (!block || !vm_read(vm, block, BLOCK_IS_USED))
		return false;
	blob->address = block + vm->block_size;
	blob->header = vm_object(vm, blob->address);
	const struct vm_object *header = &blob->header;
	blob->code =
		vm_field(vm, header, BLOB_CODE) ?: blob->address + vm_field(vm, header, BLOB_CODE_OFFSET);
	blob->end = blob->address + vm_field(vm, header, BLOB_SIZE);
	uint64_t words = vm_field(vm, header, BLOB_FRAME_WORDS);
	blob->frame_size = words >= 2 && words < MOST_FRAME_WORDS ? 8 * words : 0;
	blob->name = vm_name(vm, vm_field(vm, header, BLOB_NAME));
	return address >= blob->code && address < blob->end;
}

static const struct named_code *find_among(const named_codes_t *codes, uint64_t address)
{
	vec_each (code, codes)
		if (address >= code->start && address < code->end)
			return code;
	return NULL;
}

const struct named_code *code_cache_codelet(struct code_cache *cache, uint64_t address)
{
	const struct vm *vm = cache->vm;
	if (!cache->codelets.count) {
		uint64_t queue = vm_read(vm, 0, VM_INTERPRETER), start = vm_read(vm, queue, QUEUE_BUFFER);
		uint64_t end = start + vm_read(vm, queue, QUEUE_END);
		while (start < end && cache->codelets.count < MOST_NAMED)
			start = vec_push(&cache->codelets, { start, start + vm_read(vm, start, CODELET_SIZE),
							     vm_name(vm, vm_read(vm, start, CODELET_NAME)) })
					->end;
	}
	return find_among(&cache->codelets, address);
}

// The list grows at its head. Its layout is not exported, but an entry counts only if it holds the address.
const struct named_code *code_cache_stub(struct code_cache *cache, uint64_t address)
{
	const struct vm *vm = cache->vm;
	struct {
		uint64_t next, group, name, start, end;
	} stub;
	uint64_t newest = vm_word(vm, cache->stub_list);
	for (uint64_t at = newest; at && at != cache->newest_stub && cache->stubs.count < MOST_NAMED;
	     at = stub.next) {
		vm_read_some(vm, at, &stub, sizeof(stub));
		vec_push(&cache->stubs, { stub.start, stub.end, vm_name(vm, stub.name) });
	}
	cache->newest_stub = newest;
	return find_among(&cache->stubs, address);
}

void drop_code_cache(struct code_cache *cache)
{
	vec_free(&cache->heaps);
	vec_free(&cache->codelets);
	vec_free(&cache->stubs);
}
