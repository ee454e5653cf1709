// code.h: a growing buffer of machine code, for an address in another process.
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/vec.h"

struct code {
	VEC(uint8_t) bytes;
	uint64_t origin;   // the address of the first byte
	bool out_of_reach; // some displacement did not fit in 32 bits
};

static inline void drop_code(struct code *code)
{
	vec_free(&code->bytes);
}

static inline uint64_t code_here(const struct code *code)
{
	return code->origin + code->bytes.count;
}

static inline void emit_bytes(struct code *code, const void *bytes, size_t size)
{
	vec_reserve(&code->bytes, code->bytes.count + size);
	memcpy(code->bytes.items + code->bytes.count, bytes, size);
	code->bytes.count += size;
}

#define emit(code, ...)                                                                                      \
	emit_bytes(code, (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))

static inline void emit_u32(struct code *code, uint32_t value)
{
	emit_bytes(code, &value, sizeof(value));
}

static inline void emit_u64(struct code *code, uint64_t value)
{
	emit_bytes(code, &value, sizeof(value));
}

// Points the four bytes at `address`, in an instruction that ends at `end`, to `target`.
static inline void set_relative(struct code *code, uint64_t address, uint64_t end, uint64_t target)
{
	int32_t distance = (int32_t)(target - end);
	code->out_of_reach |= end + distance != target;
	memcpy(code->bytes.items + (address - code->origin), &distance, sizeof(distance));
}

// Ends an instruction with the distance to `target`.
static inline void emit_relative(struct code *code, uint64_t target)
{
	emit_u32(code, 0);
	set_relative(code, code_here(code) - 4, code_here(code), target);
}

static inline void emit_jump(struct code *code, uint64_t target)
{
	emit(code, 0xe9);
	emit_relative(code, target);
}

static inline void emit_traps_until(struct code *code, uint64_t address)
{
	size_t size = address - code->origin;
	vec_reserve(&code->bytes, size);
	memset(code->bytes.items + code->bytes.count, 0xcc, size - code->bytes.count);
	code->bytes.count = size;
}

static inline void emit_alignment(struct code *code, uint64_t alignment)
{
	emit_traps_until(code, (code_here(code) + alignment - 1) & -alignment);
}
