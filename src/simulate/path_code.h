// path_code.h: writes the code that recovers one path's references and branches.
#pragma once

#include "simulate/batch.h"
#include "x86/assembler.h"

// What each register holds in generated code. The rest are scratch. FETCH_INDEX starts at BATCH_DATA.
enum { RECORD = RBX, BATCH = RBP, DATA_COUNT = R12, FETCH_INDEX = R13, RUNS = R14, END = R15 };
enum { ADDRESSES = R8, SITES = R9, BRANCH_COUNT = R10, PASSED = R11 };

#define IN_BATCH(field) asm_at(BATCH, offsetof(struct batch, field))

// What the interpreter saw of a path's latest runs.
struct path_habits {
	bool misaligned;    // Code for a path that never was is shorter, and slower if that does happen.
	uint64_t passed[2]; // A bit for each step, modulo 128, that got past the filter.
};

struct code_writer {
	const struct model *model;
	struct assembler hot, cold;
	const uint8_t *general_reference;
	int32_t granule, data_filter_mask;
};

// Writes the routine that all paths share. `model` and the assemblers are set.
void path_code_prepare(struct code_writer *writer);

// The steps are private, and are neither repeated nor vectors.
void path_code_write(struct code_writer *writer, uint32_t id, const struct cache_path *path,
		     const struct cache_step *steps, const struct path_habits *habits);
