// scopes.h: a compiled method's record of which inlined calls and which bytecode its instructions stand for.
//
// HotSpot always records its calls and safepoints. It records every instruction with
// -XX:+DebugNonSafepoints, which tare's agent turns on.
#pragma once

#include "unwind/hotspot/code_cache.h"

// HotSpot's PcDesc: it describes the code that ends at `offset`.
struct scope_point {
	int32_t offset, scope, objects, flags;
};

struct scopes {
	const struct vm *vm;
	uint64_t code, data, metadata;
	VEC(struct scope_point) points;
};

struct scope {
	uint32_t caller; // 0 for the method that was compiled
	uint64_t method;
	uint32_t bytecode_index;
};

struct scopes scopes_of(const struct vm *vm, const struct blob *blob);
// The innermost scope of the first point at or after the address, or 0.
uint32_t scopes_find(const struct scopes *scopes, uint64_t address, bool *is_exact);
struct scope scopes_read(const struct scopes *scopes, uint32_t scope);
void drop_scopes(struct scopes *scopes);
