// The code of a path ends by counting the run and looking for the paths that followed it while it was still
// interpreted. Failing those, it looks the next one up.
#include "simulate/compiler.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "base/invariant.h"
#include "base/log.h"
#include "base/memory.h"
#include "simulate/pages.h"
#include "simulate/path_code.h"
#include "simulate/steps.h"

enum { HOT_BYTES = 32 << 20, COLD_BYTES = 32 << 20, PATH_MOST_BYTES = 64 << 10, HUGE_PAGE_BYTES = 2 << 20 };
enum { MAPPED_BYTES = HOT_BYTES + COLD_BYTES + CACHE_MAX_PATHS * sizeof(uint32_t) };
enum { SUCCESSORS = 2, PREFETCH_BYTES = 2048 };

typedef const uint64_t *entry_point(const uint64_t *next, const uint64_t *end, struct batch *batch,
				    uint64_t *runs);

// What the interpreter saw of a path. Races only spoil the guesses.
struct history {
	// Misra and Gries's frequent items: a path's id, and above it a count.
	_Atomic uint32_t votes[SUCCESSORS];
	struct path_habits habits;
};

struct compiler {
	struct code_writer writer;
	pthread_mutex_t lock;
	uint8_t *code; // Starts with the way out, so that a path without code leads there.
	entry_point *enter;

	// By path.
	_Atomic uint32_t *entries;         // Where its code starts. The table follows the code.
	uint32_t awaited[CACHE_MAX_PATHS]; // A chain of struct awaited, until it has code.
	struct history histories[CACHE_MAX_PATHS];
};

// A jump that is to lead to a path once that has code. It lies among the cold code.
struct awaited {
	uint32_t field, next;
};

static const uint8_t kept_registers[] = { RBX, RBP, R12, R13, R14, R15 };

static void emit_exit(struct assembler *as)
{
	asm_store(as, IN_BATCH(data_count), DATA_COUNT);
	asm_arith(as, ARITH_SUB, 0, FETCH_INDEX, BATCH_DATA);
	asm_store(as, IN_BATCH(fetch_count), FETCH_INDEX);
	asm_store(as, IN_BATCH(branch_count), BRANCH_COUNT);
	asm_move(as, RAX, RECORD);
	for (size_t i = COUNT_OF(kept_registers); i > 0; i--)
		asm_pop(as, kept_registers[i - 1]);
	asm_u8(as, 0xc3);
}

static void emit_dispatch(struct compiler *compiler)
{
	struct assembler *as = &compiler->writer.hot;
	asm_memory(as, OP_LOAD, RAX, asm_at(RECORD, 0));
	asm_arith(as, ARITH_AND, 0, RAX, CACHE_MAX_PATHS - 1);
	asm_literal(as, "\x48\x8d\x15"); // lea rdx, [rip + ...]
	asm_relative(as, compiler->code);
	asm_memory(as, OP_LOAD, RAX, asm_indexed(RDX, RAX, 2, HOT_BYTES + COLD_BYTES));
	asm_registers(as, OP_ADD | OP_WIDE, RAX, RDX);
	asm_registers(as, OP_UNARY, UNARY_JMP, RAX);
}

static void emit_entry(struct compiler *compiler)
{
	struct assembler *as = &compiler->writer.hot;
	compiler->enter = (entry_point *)as->at;
	for (size_t i = 0; i < COUNT_OF(kept_registers); i++)
		asm_push(as, kept_registers[i]);
	asm_move(as, RECORD, RDI);
	asm_move(as, END, RSI);
	asm_move(as, BATCH, RDX);
	asm_move(as, RUNS, RCX);
	asm_load(as, DATA_COUNT, IN_BATCH(data_count));
	asm_load(as, FETCH_INDEX, IN_BATCH(fetch_count));
	asm_arith(as, ARITH_ADD, 0, FETCH_INDEX, BATCH_DATA);
	asm_load(as, BRANCH_COUNT, IN_BATCH(branch_count));
	asm_lea(as, ADDRESSES, IN_BATCH(addresses));
	asm_lea(as, SITES, IN_BATCH(sites));
	asm_constant(as, PASSED, 0);
	emit_dispatch(compiler);
}

struct compiler *compiler_create(const struct model *model)
{
	if (model->plain || model_only_counts(model) || model->levels[LEVEL_D1].line != model->granule ||
	    model->levels[LEVEL_I1].line != model->granule)
		return NULL;
	uint8_t *code = mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (code == MAP_FAILED) {
		LOG("simulate", "no memory for generated code (%m); records are interpreted");
		return NULL;
	}
	madvise(code + HUGE_PAGE_BYTES / 8, HOT_BYTES - HUGE_PAGE_BYTES / 8, MADV_HUGEPAGE);
	struct compiler *compiler = pages_allocate(sizeof(*compiler));
	compiler->writer.model = model;
	pthread_mutex_init(&compiler->lock, NULL);
	compiler->code = compiler->writer.hot.at = code;
	compiler->writer.cold.at = code + HOT_BYTES;
	compiler->entries = (_Atomic uint32_t *)(code + HOT_BYTES + COLD_BYTES);
	emit_exit(&compiler->writer.hot);
	emit_entry(compiler);
	path_code_prepare(&compiler->writer);
	return compiler;
}

void compiler_destroy(struct compiler *compiler)
{
	if (compiler)
		munmap(compiler->code, MAPPED_BYTES);
	pages_free(compiler, sizeof(*compiler));
}

const uint64_t *compiler_run(const struct compiler *compiler, const uint64_t *next, const uint64_t *end,
			     struct batch *batch, uint64_t *runs)
{
	INVARIANT(next < end);
	if (!atomic_load_explicit(&compiler->entries[*next % CACHE_MAX_PATHS], memory_order_acquire))
		return next;
	return compiler->enter(next, end, batch, runs);
}

void compiler_note_run(struct compiler *compiler, uint32_t id, uint32_t successor,
		       const struct path_habits *habits)
{
	struct path_habits *known = &compiler->histories[id].habits;
	known->misaligned |= habits->misaligned;
	known->passed[0] |= habits->passed[0];
	known->passed[1] |= habits->passed[1];
	_Atomic uint32_t *votes = compiler->histories[id].votes;
	uint32_t now[SUCCESSORS];
	int place = -1;
	for (int i = 0; i < SUCCESSORS; i++) {
		now[i] = atomic_load_explicit(&votes[i], memory_order_relaxed);
		if (now[i] % CACHE_MAX_PATHS == successor || (place < 0 && now[i] < CACHE_MAX_PATHS))
			place = i;
	}
	if (place >= 0)
		atomic_store_explicit(&votes[place],
				      (now[place] | (CACHE_MAX_PATHS - 1)) + 1 + successor % CACHE_MAX_PATHS,
				      memory_order_relaxed);
	for (int i = 0; place < 0 && i < SUCCESSORS; i++)
		atomic_store_explicit(&votes[i], now[i] - CACHE_MAX_PATHS, memory_order_relaxed);
}

static void emit_expectation(struct compiler *compiler, uint32_t id)
{
	struct assembler *as = &compiler->writer.hot;
	uint32_t entry = atomic_load(&compiler->entries[id]);
	if (!entry)
		asm_align_field(as, 8);
	asm_memory(as, OP_ARITH_IMM32, ARITH_CMP, asm_at(RECORD, 0));
	asm_u32(as, id);
	uint8_t *field = asm_branch(as, CC_E, entry ? compiler->code + entry : as->at + 6);
	if (entry)
		return;
	struct awaited awaited = { .field = field - compiler->code, .next = compiler->awaited[id] };
	compiler->awaited[id] = compiler->writer.cold.at - compiler->code;
	memcpy(compiler->writer.cold.at, &awaited, sizeof(awaited));
	compiler->writer.cold.at += sizeof(awaited);
}

static void emit_ending(struct compiler *compiler, uint32_t id, const struct cache_path *path)
{
	struct assembler *as = &compiler->writer.hot;
	asm_memory(as, OP_UNARY | OP_WIDE, UNARY_INC, asm_at(RUNS, (int32_t)id * 8));
	asm_arith(as, ARITH_ADD, OP_WIDE, RECORD, path->slot_count * 8);

	asm_memory(as, OP_PREFETCH, PREFETCH_TO_L1, asm_at(RECORD, PREFETCH_BYTES));
	asm_registers(as, OP_CMP | OP_WIDE, RECORD, END);
	asm_branch(as, CC_AE, compiler->code);
	asm_memory(as, OP_LEA, RAX, asm_indexed(DATA_COUNT, FETCH_INDEX, 0, 0));
	if (compiler->writer.model->branch_sim)
		asm_registers(as, OP_ADD, RAX, BRANCH_COUNT);
	if (compiler->writer.model->data)
		asm_memory(as, OP_ADD, RAX, IN_BATCH(call_count));
	asm_arith(as, ARITH_CMP, 0, RAX, BATCH_DATA + BATCH_ENTRIES);
	asm_branch(as, CC_AE, compiler->code);
	uint32_t a = compiler->histories[id].votes[0], b = compiler->histories[id].votes[1];
	uint32_t likeliest_first[SUCCESSORS] = { MAX(a, b), MIN(a, b) };
	for (int i = 0; i < SUCCESSORS && likeliest_first[i] >= CACHE_MAX_PATHS; i++)
		emit_expectation(compiler, likeliest_first[i] % CACHE_MAX_PATHS);
	emit_dispatch(compiler);
}

static void publish(struct compiler *compiler, uint32_t id, const uint8_t *start)
{
	atomic_store(&compiler->entries[id], start - compiler->code);
	struct awaited awaited = { .next = compiler->awaited[id] };
	while (awaited.next) {
		memcpy(&awaited, compiler->code + awaited.next, sizeof(awaited));
		asm_retarget(compiler->code + awaited.field, start);
	}
}

void compiler_add(struct compiler *compiler, uint32_t id, const struct cache_path *path,
		  const struct cache_step *steps)
{
	struct cache_step copy[UINT8_MAX];
	memcpy(copy, steps, path->step_count * sizeof(*steps));
	for (unsigned i = 0; i < path->step_count; i++)
		if (step_is_vector(&copy[i]) || step_is_repeated(&copy[i]))
			return;
	pthread_mutex_lock(&compiler->lock);
	bool has_room = compiler->writer.hot.at + PATH_MOST_BYTES < compiler->code + HOT_BYTES &&
			compiler->writer.cold.at + PATH_MOST_BYTES < compiler->code + HOT_BYTES + COLD_BYTES;
	if (has_room && !atomic_load(&compiler->entries[id])) {
		const uint8_t *start = compiler->writer.hot.at;
		path_code_write(&compiler->writer, id, path, copy, &compiler->histories[id].habits);
		emit_ending(compiler, id, path);
		publish(compiler, id, start);
	}
	pthread_mutex_unlock(&compiler->lock);
}
