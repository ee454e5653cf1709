// path_code.h: writes the code that recovers one path's references and branches.
#pragma once

#include "simulate/batch.h"
#include "x86/assembler.h"

// What each register holds in generated code. The rest are scratch. FETCH_INDEX starts at BATCH_DATA.
enum { RECORD = RBX, BATCH = RBP, DATA_COUNT = R12, FETCH_INDEX = R13, RUNS = R14, END = R15 };
enum { ADDRESSES = R8, SITES = R9, BRANCH_COUNT = R10, PASSED = R11 };

#define IN_BATCH(field) asm_at(BATCH, offsetof(struct batch, field))

struct code_writer {
	const struct model *model;
	struct assembler hot, cold;
	const uint8_t *general_reference;
	int32_t granule, data_filter_mask;
};

// Writes the routine that all paths share. `model` and the assemblers are set.
void path_code_prepare(struct code_writer *writer);

// The steps are private, and are neither repeated nor vectors. Code for a path that was never seen
// `misaligned` is shorter, and slower if that does happen.
void path_code_write(struct code_writer *writer, uint32_t id, const struct cache_path *path,
		     const struct cache_step *steps, bool misaligned);
