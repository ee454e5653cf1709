// assembler.h: writes x86-64 instructions to memory, where they will run.
//
// Freestanding, and for generators where speed counts: the caller makes sure that there is room.
// Code for another process is gathered with code.h.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "x86/machine.h"

enum asm_condition { CC_AE = 3, CC_E = 4, CC_NE = 5, CC_A = 7 };

// Opcodes with a ModRM byte.
enum asm_opcode {
	OP_ADD = 0x03,
	OP_ADC_TO = 0x11,
	OP_SUB_FROM = 0x29,
	OP_SUB = 0x2b,
	OP_XOR = 0x33,
	OP_CMP = 0x3b,
	OP_ARITH_IMM32 = 0x81,
	OP_ARITH_IMM8 = 0x83,
	OP_STORE = 0x89,
	OP_LOAD = 0x8b,
	OP_LEA = 0x8d,
	OP_SHIFT_IMM8 = 0xc1,
	OP_STORE_IMM32 = 0xc7,
	OP_UNARY = 0xff,
	OP_PREFETCH_TO_WRITE = 0x0f0d,
	OP_PREFETCH = 0x0f18,
	OP_SETCC = 0x0f90,
	OP_WIDE = 0x10000, // Or this in for 64-bit operands.
};

// What stands in the reg field of opcodes that have only one operand.
enum asm_arith { ARITH_ADD = 0, ARITH_AND = 4, ARITH_SUB = 5, ARITH_CMP = 7 };
enum asm_prefetch { PREFETCH_TO_L1 = 1 };
enum asm_shift { SHIFT_LEFT = 4 };
enum asm_unary { UNARY_INC = 0, UNARY_JMP = 4 };

enum { PREFIX_FS = 0x64, PREFIX_GS = 0x65, PREFIX_ADDRESS_32 = 0x67 };

struct assembler {
	uint8_t *at;
};

// segment:[base + (index << scale) + displacement]. With neither register it is absolute.
struct asm_address {
	uint8_t base, index, scale;
	uint8_t segment; // A prefix, or 0.
	bool is_32_bit;
	int32_t displacement;
};

static inline struct asm_address asm_at(unsigned base, int32_t displacement)
{
	return (struct asm_address){ .base = base, .index = NO_REG, .displacement = displacement };
}

static inline struct asm_address asm_indexed(unsigned base, unsigned index, unsigned scale,
					     int32_t displacement)
{
	return (struct asm_address){
		.base = base, .index = index, .scale = scale, .displacement = displacement
	};
}

static inline bool asm_fits_8(int64_t value)
{
	return value == (int8_t)value;
}

static inline bool asm_fits_32(int64_t value)
{
	return value == (int32_t)value;
}

static inline void asm_u8(struct assembler *as, unsigned value)
{
	*as->at++ = (uint8_t)value;
}

static inline void asm_u32(struct assembler *as, uint32_t value)
{
	__builtin_memcpy(as->at, &value, 4);
	as->at += 4;
}

static inline void asm_u64(struct assembler *as, uint64_t value)
{
	__builtin_memcpy(as->at, &value, 8);
	as->at += 8;
}

#define asm_literal(as, text)                                                                                \
	(__builtin_memcpy((as)->at, text, sizeof(text) - 1), (as)->at += sizeof(text) - 1)

// The REX bits X and B that an address needs.
static inline unsigned asm_address_extension(struct asm_address address)
{
	return (address.index & 8) >> 2 | (address.base & 8) >> 3;
}

static inline void asm_opcode(struct assembler *as, unsigned opcode, unsigned reg, unsigned extension)
{
	unsigned rex = (opcode & OP_WIDE ? 8 : 0) | (reg & 8) >> 1 | extension;
	if (rex)
		asm_u8(as, 0x40 | rex);
	if (opcode & 0xff00)
		asm_u8(as, opcode >> 8);
	asm_u8(as, opcode);
}

// ModRM, SIB and displacement. EVEX scales short displacements, so it asks for a long one.
static inline void asm_operand(struct assembler *as, unsigned reg, struct asm_address address,
			       bool force_long)
{
	bool has_base = address.base != NO_REG, has_index = address.index != NO_REG;
	unsigned base = has_base ? address.base & 7 : RBP;
	unsigned mod =
		force_long || !asm_fits_8(address.displacement) ? 2 : address.displacement || base == RBP;
	bool has_sib = has_index || !has_base || base == RSP;
	asm_u8(as, (has_base ? mod : 0) << 6 | (reg & 7) << 3 | (has_sib ? RSP : base));
	if (has_sib)
		asm_u8(as, address.scale << 6 | (has_index ? address.index & 7 : RSP) << 3 | base);
	if (mod == 2 || !has_base)
		asm_u32(as, (uint32_t)address.displacement);
	else if (mod == 1)
		asm_u8(as, (unsigned)address.displacement);
}

static inline void asm_memory(struct assembler *as, unsigned opcode, unsigned reg, struct asm_address address)
{
	if (address.segment)
		asm_u8(as, address.segment);
	if (address.is_32_bit)
		asm_u8(as, PREFIX_ADDRESS_32);
	asm_opcode(as, opcode, reg, asm_address_extension(address));
	asm_operand(as, reg, address, false);
}

static inline void asm_registers(struct assembler *as, unsigned opcode, unsigned reg, unsigned rm)
{
	asm_opcode(as, opcode, reg, rm >> 3);
	asm_u8(as, 0xc0 | (reg & 7) << 3 | (rm & 7));
}

static inline void asm_load(struct assembler *as, unsigned reg, struct asm_address address)
{
	asm_memory(as, OP_LOAD | OP_WIDE, reg, address);
}

static inline void asm_store(struct assembler *as, struct asm_address address, unsigned reg)
{
	asm_memory(as, OP_STORE | OP_WIDE, reg, address);
}

static inline void asm_store_u32(struct assembler *as, struct asm_address address, uint32_t value)
{
	asm_memory(as, OP_STORE_IMM32, 0, address);
	asm_u32(as, value);
}

static inline void asm_lea(struct assembler *as, unsigned reg, struct asm_address address)
{
	asm_memory(as, OP_LEA | OP_WIDE, reg, address);
}

static inline void asm_move(struct assembler *as, unsigned to, unsigned from)
{
	asm_registers(as, OP_LOAD | OP_WIDE, to, from);
}

// Keeps the flags.
static inline void asm_constant(struct assembler *as, unsigned reg, uint64_t value)
{
	bool wide = value > UINT32_MAX;
	asm_opcode(as, (0xb8 | (reg & 7)) | (wide ? OP_WIDE : 0), 0, reg >> 3);
	if (wide)
		asm_u64(as, value);
	else
		asm_u32(as, (uint32_t)value);
}

// `width` is OP_WIDE or 0.
static inline void asm_arith(struct assembler *as, enum asm_arith arith, unsigned width, unsigned reg,
			     int32_t value)
{
	asm_registers(as, (asm_fits_8(value) ? OP_ARITH_IMM8 : OP_ARITH_IMM32) | width, arith, reg);
	if (asm_fits_8(value))
		asm_u8(as, (unsigned)value);
	else
		asm_u32(as, (uint32_t)value);
}

static inline void asm_shift(struct assembler *as, enum asm_shift shift, unsigned width, unsigned reg,
			     unsigned bits)
{
	asm_registers(as, OP_SHIFT_IMM8 | width, shift, reg);
	asm_u8(as, bits);
}

static inline void asm_push(struct assembler *as, unsigned reg)
{
	asm_opcode(as, 0x50 | (reg & 7), 0, reg >> 3);
}

static inline void asm_pop(struct assembler *as, unsigned reg)
{
	asm_opcode(as, 0x58 | (reg & 7), 0, reg >> 3);
}

// Points the 32-bit field of a jump at `target`, in one store.
static inline void asm_retarget(uint8_t *field, const void *target)
{
	typedef uint32_t unaligned_u32 __attribute__((aligned(1), may_alias));
	*(volatile unaligned_u32 *)field = (uint32_t)((uintptr_t)target - (uintptr_t)(field + 4));
}

// This and the three that follow return the field, for asm_retarget.
static inline uint8_t *asm_relative(struct assembler *as, const void *target)
{
	asm_retarget(as->at, target);
	as->at += 4;
	return as->at - 4;
}

static inline uint8_t *asm_jump(struct assembler *as, const void *target)
{
	asm_u8(as, 0xe9);
	return asm_relative(as, target);
}

static inline uint8_t *asm_call(struct assembler *as, const void *target)
{
	asm_u8(as, 0xe8);
	return asm_relative(as, target);
}

static inline uint8_t *asm_branch(struct assembler *as, unsigned condition, const void *target)
{
	asm_u8(as, 0x0f);
	asm_u8(as, 0x80 | condition);
	return asm_relative(as, target);
}

// Up to 3 bytes that do nothing.
static inline void asm_pad(struct assembler *as, unsigned bytes)
{
	if (bytes == 3)
		asm_literal(as, "\x0f\x1f\x00");
	else if (bytes == 2)
		asm_literal(as, "\x66\x90");
	else if (bytes == 1)
		asm_u8(as, 0x90);
}

// Call before a jump with `opcode_bytes` ahead of its field if other threads may run it while it is
// retargeted. Processors fetch 16 aligned bytes at once, so they then never see half of the change.
static inline void asm_align_field(struct assembler *as, unsigned opcode_bytes)
{
	unsigned offset = ((uintptr_t)as->at + opcode_bytes) % 16;
	if (offset > 12)
		asm_pad(as, 16 - offset);
}
