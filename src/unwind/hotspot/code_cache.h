// code_cache.h: finds the piece of HotSpot's generated code that holds an address.
#pragma once

#include "base/vec.h"
#include "unwind/hotspot/vm.h"

struct code_heap {
	uint64_t start, end, segment_map;
	unsigned segment_shift;
};

struct named_code {
	uint64_t start, end;
	struct vm_name name;
};

typedef VEC(struct named_code) named_codes_t;

// Start with the first two set.
struct code_cache {
	const struct vm *vm;
	uint64_t stub_list; // the address of StubCodeDesc::_list, or 0
	VEC(struct code_heap) heaps;
	named_codes_t codelets, stubs;
	uint64_t newest_stub;
};

// A compiled method, the interpreter, or some stubs.
struct blob {
	uint64_t address, code, end;
	uint32_t frame_size; // in bytes; 0 if it has no fixed one
	struct vm_name name;
	struct vm_object header;
};

bool code_cache_holds(struct code_cache *cache, uint64_t address);
// False if that memory is free.
bool code_cache_find(const struct code_cache *cache, uint64_t address, struct blob *blob);
// The part of the interpreter and the stub there, or NULL.
const struct named_code *code_cache_codelet(struct code_cache *cache, uint64_t address);
const struct named_code *code_cache_stub(struct code_cache *cache, uint64_t address);
void drop_code_cache(struct code_cache *cache);
