// compiler.h: generates x86-64 code that recovers the references of hot paths, exactly as the interpreter
// in recovery.c does. One compiler serves one image, for all simulation threads at once.
#pragma once

#include "simulate/path_code.h"

struct compiler;

// NULL for models that it does not handle, or where the system forbids generated code.
struct compiler *compiler_create(const struct model *model);
void compiler_destroy(struct compiler *compiler);

// Tells it how a run of a path went and what came next, so that the path's code can expect the same.
void compiler_note_run(struct compiler *compiler, uint32_t id, uint32_t successor,
		       const struct path_habits *habits);

// May decline. Steps are copied before they are read.
void compiler_add(struct compiler *compiler, uint32_t id, const struct cache_path *path,
		  const struct cache_step *steps);

// Recovers records, counting each in `runs`, until they end, the batch is full or one has no code. Returns
// the first that it left. There must be a record at `next`, and the batch must not be full.
const uint64_t *compiler_run(const struct compiler *compiler, const uint64_t *next, const uint64_t *end,
			     struct batch *batch, uint64_t *runs);
