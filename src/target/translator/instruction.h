// instruction.h: what the translator needs to know of one instruction.
#pragma once

#include "wire/cache_image.h"
#include "x86/assembler.h"

#include <stddef.h>

enum { MAX_INSTRUCTION_BYTES = 15, MAX_ACCESSES = 2 };

enum flow {
	FLOW_NEXT,
	FLOW_REPEAT, // A string instruction with a rep prefix.
	FLOW_JUMP,
	FLOW_CALL,
	FLOW_BRANCH,
	FLOW_LOOP, // loop and jrcxz, which have no long form.
	FLOW_INDIRECT_JUMP,
	FLOW_INDIRECT_CALL,
	FLOW_RETURN,
	FLOW_TRANSACTION, // xbegin, which always aborts here.
	FLOW_SERVICE,
};

// Instructions that the dispatcher carries out.
enum service {
	SERVICE_NONE,
	SERVICE_SYSCALL,
	SERVICE_WRITE_FS,
	SERVICE_WRITE_GS,
	SERVICE_READ_GS,
	SERVICE_POP_FLAGS,
	SERVICE_CLIENT_REQUEST,
};

// As a cache_step, but with registers in place of slots. Under the flags for vectors, `index` and `mask`
// are vector or mask registers.
struct access {
	uint64_t offset; // Already absolute if the operand is relative to rip.
	uint8_t kind, flags, size;
	uint8_t base, index, scale;
	uint8_t mask, lanes;
};

struct instruction {
	uint64_t pc;
	uint64_t target;   // Of a direct branch, or of a rip-relative operand.
	uint64_t constant; // What it loads or stores as an immediate or with lea, or 0.
	uint8_t bytes[MAX_INSTRUCTION_BYTES + 1];
	uint8_t length;
	uint8_t flow, service;
	uint8_t condition;
	uint8_t operand;    // The register of a service or of an indirect branch, or NO_REG.
	bool operand_is_32; // Of a service.
	uint16_t pops;      // The bytes that a return removes beside the address.
	uint16_t used;      // General registers, a bit each.
	uint16_t written;
	bool uses_gs;
	bool writes_memory;
	bool sets_flags_anew; // It cannot fault, reads no flag, and writes all those that inc does.
	bool serializes;      // What follows must be fetched anew.

	uint8_t rip_modrm; // The offset of the ModRM byte of a rip-relative operand, or 0.
	uint8_t rip_rex;   // The X and B bits in force, which such an operand ignores.

	// Unless `to` is NO_REG, that register becomes `from` + `add`. If `from` is NO_REG it counts as zero.
	struct {
		uint8_t to, from;
		uint64_t add;
	} effect;

	uint8_t access_count;
	struct access accesses[MAX_ACCESSES]; // Reads come first.
};

void instructions_init(void);

// False if the bytes are no instruction, are cut short, or are one that cannot run from the code cache.
// Calls Zydis, which needs the translator's own fs and may change vector registers.
bool instruction_decode(struct instruction *instruction, uint64_t pc, const uint8_t *bytes, size_t available);

// The length of the instruction, or as many bytes as it could have if that is unknown. 0 if it is cut short.
unsigned instruction_length_or_most(const uint8_t *bytes, size_t available);
