// For a data reference, the code of a path has
//
//	mov rax, [record + SLOT]
//	lea rdx, [rax + OFFSET + SIZE - 1]; or rdx, 63      the granule of the last byte
//	add eax, OFFSET; and eax, SETS                      the set of the first byte
//	cmp [batch + rax], rdx; jne miss
//
// A reference that spans two granules never matches, so the common case needs no other test. Fetches have
// constant addresses, and are checked once for each granule of a path. Each path jumps straight to the next.
#include "collect/cache/compiler.h"

#include "base/memory.h"
#include "collect/cache/pages.h"
#include "collect/cache/traced_code.h"
#include "x86/assembler.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#define IN_BATCH(field) asm_at(BATCH, offsetof(struct batch, field))
#define ITEM_IN_BATCH(field, index, first)                                                                   \
	asm_indexed(BATCH, index, sizeof(((struct batch *)0)->field[0]) == 8 ? 3 : 2,                        \
		    offsetof(struct batch, field[first]))

enum { HOT_BYTES = 32 << 20, COLD_BYTES = 32 << 20, PATH_MOST_BYTES = 64 << 10, HUGE_PAGE_BYTES = 2 << 20 };
enum { SMALLEST_GROUP = 3 };

// What each register holds. A miss routine takes the granule in rdx, its place in rax and the site in esi.
enum { RECORD = RBX, BATCH = RBP, DATA_COUNT = R12, FETCH_COUNT = R13, RUNS = R14, END = R15 };
enum { ENTRIES = R8, CODE = R9, BRANCH_COUNT = R10, ZERO = R11 };

typedef const uint64_t *entry_point(const uint64_t *next, const uint64_t *end, struct batch *batch,
				    uint64_t *runs);

struct compiler {
	const struct model *model;
	pthread_mutex_t lock;
	uint8_t *code; // Starts with the way out, so that a path without code leads there.
	struct assembler hot, cold;
	_Atomic uint32_t *entries; // By path: where its code starts.
	entry_point *enter;
	const uint8_t *data_miss, *fetch_miss, *fetch_split;
	int32_t granule_mask, data_filter_mask;
};

static const uint8_t kept_registers[] = { RBX, RBP, R12, R13, R14, R15 };

static void emit_exit(struct assembler *as)
{
	asm_store(as, IN_BATCH(data_count), DATA_COUNT);
	asm_store(as, IN_BATCH(fetch_count), FETCH_COUNT);
	asm_store(as, IN_BATCH(branch_count), BRANCH_COUNT);
	asm_move(as, RAX, RECORD);
	for (size_t i = COUNT_OF(kept_registers); i > 0; i--)
		asm_pop(as, kept_registers[i - 1]);
	asm_u8(as, 0xc3);
}

static void emit_dispatch(struct assembler *as)
{
	asm_memory(as, OP_LOAD, RAX, asm_at(RECORD, 0));
	asm_arith(as, ARITH_AND, 0, RAX, CACHE_MAX_PATHS - 1);
	asm_memory(as, OP_LOAD, RAX, asm_indexed(ENTRIES, RAX, 2, 0));
	asm_registers(as, OP_ADD | OP_WIDE, RAX, CODE);
	asm_registers(as, OP_UNARY, UNARY_JMP, RAX);
}

static void emit_entry(struct compiler *compiler)
{
	struct assembler *as = &compiler->hot;
	compiler->enter = (entry_point *)as->at;
	for (size_t i = 0; i < COUNT_OF(kept_registers); i++)
		asm_push(as, kept_registers[i]);
	asm_move(as, RECORD, RDI);
	asm_move(as, END, RSI);
	asm_move(as, BATCH, RDX);
	asm_move(as, RUNS, RCX);
	asm_load(as, DATA_COUNT, IN_BATCH(data_count));
	asm_load(as, FETCH_COUNT, IN_BATCH(fetch_count));
	asm_load(as, BRANCH_COUNT, IN_BATCH(branch_count));
	asm_constant(as, ENTRIES, (uintptr_t)compiler->entries);
	asm_constant(as, CODE, (uintptr_t)compiler->code);
	asm_constant(as, ZERO, 0);
	emit_dispatch(as);
}

// A full batch makes the current record the last.
static void emit_count(struct assembler *as, unsigned count, int32_t added, int32_t most)
{
	asm_arith(as, ARITH_ADD, 0, count, added);
	asm_arith(as, ARITH_CMP, 0, count, most);
	asm_registers(as, (OP_CMOVCC | CC_AE) | OP_WIDE, END, ZERO);
}

// Appends rdx and esi.
static void emit_append(struct assembler *as, bool is_fetch)
{
	if (is_fetch) {
		asm_store(as, ITEM_IN_BATCH(addresses, FETCH_COUNT, BATCH_DATA), RDX);
		asm_memory(as, OP_STORE, RSI, ITEM_IN_BATCH(sites, FETCH_COUNT, BATCH_DATA));
		asm_memory(as, OP_STORE, DATA_COUNT, ITEM_IN_BATCH(data_before, FETCH_COUNT, 0));
		emit_count(as, FETCH_COUNT, 1, BATCH_FETCHES - BATCH_HEADROOM);
	} else {
		asm_store(as, ITEM_IN_BATCH(addresses, DATA_COUNT, 0), RDX);
		asm_memory(as, OP_STORE, RSI, ITEM_IN_BATCH(sites, DATA_COUNT, 0));
		emit_count(as, DATA_COUNT, 1, BATCH_DATA - BATCH_HEADROOM);
	}
}

// Sets `reg` to the place of the granule in rdx, and returns that place's address.
static struct asm_address emit_place(const struct compiler *compiler, struct assembler *as, bool is_fetch,
				     unsigned reg)
{
	const struct model *model = compiler->model;
	asm_registers(as, OP_LOAD, reg, RDX);
	if (!is_fetch) {
		asm_arith(as, ARITH_AND, 0, reg, compiler->data_filter_mask);
		return asm_indexed(BATCH, reg, 0, 0);
	}
	asm_shift(as, SHIFT_RIGHT, 0, reg, __builtin_ctz(model->granule));
	asm_arith(as, ARITH_AND, 0, reg, (int32_t)model->fetch_filter_sets - 1);
	return ITEM_IN_BATCH(fetch_filter, reg, 0);
}

// Appends the granule before rdx and then that one, and returns.
static void emit_split(const struct compiler *compiler, struct assembler *as, bool is_fetch)
{
	for (int half = 0; half < 2; half++) {
		asm_arith(as, half ? ARITH_ADD : ARITH_SUB, OP_WIDE, RDX, compiler->granule_mask + 1);
		if (half)
			asm_constant(as, RSI, SITE_SECOND_HALF);
		else
			asm_arith(as, ARITH_OR, 0, RSI, SITE_SPLIT);
		asm_store(as, emit_place(compiler, as, is_fetch, RAX), RDX);
		emit_append(as, is_fetch);
	}
	asm_memory(as, OP_UNARY | OP_WIDE, UNARY_INC, IN_BATCH(split_count));
	asm_u8(as, 0xc3);
}

static void emit_data_miss(struct compiler *compiler)
{
	struct assembler *as = &compiler->hot;
	compiler->data_miss = as->at;
	struct asm_address last_place = emit_place(compiler, as, false, RCX);
	asm_registers(as, OP_CMP, RCX, RAX);
	uint8_t *to_split = asm_branch(as, CC_NE, as->at);
	asm_store(as, last_place, RDX);
	emit_append(as, false);
	const uint8_t *done = as->at;
	asm_u8(as, 0xc3);

	asm_retarget(to_split, as->at);
	asm_lea(as, RDI, asm_at(RDX, -compiler->granule_mask - 1));
	asm_memory(as, OP_XOR | OP_WIDE, RDI, asm_indexed(BATCH, RAX, 0, 0));
	asm_load(as, RCX, last_place);
	asm_registers(as, OP_XOR | OP_WIDE, RCX, RDX);
	asm_registers(as, OP_OR | OP_WIDE, RCX, RDI);
	asm_branch(as, CC_E, done);
	emit_split(compiler, as, false);
}

static void emit_fetch_misses(struct compiler *compiler)
{
	struct assembler *as = &compiler->hot;
	compiler->fetch_miss = as->at;
	asm_store(as, emit_place(compiler, as, true, RAX), RDX);
	emit_append(as, true);
	asm_u8(as, 0xc3);
	compiler->fetch_split = as->at;
	emit_split(compiler, as, true);
}

struct compiler *compiler_create(const struct model *model)
{
	if (model->plain || model->levels[LEVEL_D1].line != model->granule ||
	    model->levels[LEVEL_I1].line != model->granule || model->data_filter_sets < 2)
		return NULL;
	uint8_t *code = mmap(NULL, HOT_BYTES + COLD_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (code == MAP_FAILED)
		return NULL;
	madvise(code + HUGE_PAGE_BYTES / 2, HOT_BYTES - HUGE_PAGE_BYTES / 2, MADV_HUGEPAGE);
	struct compiler *compiler = ecalloc(1, sizeof(*compiler));
	*compiler = (struct compiler){
		.model = model,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.code = code,
		.hot.at = code,
		.cold.at = code + HOT_BYTES,
		.entries = pages_allocate(CACHE_MAX_PATHS * sizeof(*compiler->entries)),
		.granule_mask = (int32_t)model->granule - 1,
		.data_filter_mask = (int32_t)((model->data_filter_sets - 1) * model->granule),
	};
	emit_exit(&compiler->hot);
	emit_entry(compiler);
	emit_data_miss(compiler);
	emit_fetch_misses(compiler);
	return compiler;
}

void compiler_destroy(struct compiler *compiler)
{
	if (!compiler)
		return;
	munmap(compiler->code, HOT_BYTES + COLD_BYTES);
	pages_free(compiler->entries, CACHE_MAX_PATHS * sizeof(*compiler->entries));
	free(compiler);
}

const uint64_t *compiler_run(const struct compiler *compiler, const uint64_t *next, const uint64_t *end,
			     struct batch *batch, uint64_t *runs)
{
	if (!atomic_load_explicit(&compiler->entries[*next % CACHE_MAX_PATHS], memory_order_acquire))
		return next;
	return compiler->enter(next, end, batch, runs);
}

static struct asm_address slot_address(unsigned slot)
{
	return asm_at(RECORD, (int32_t)slot * 8);
}

// Computes the step's address, less the returned remainder, in rax.
static int32_t emit_address(struct assembler *as, const struct cache_step *step)
{
	bool small = asm_fits_32((int64_t)step->offset - 256) && asm_fits_32((int64_t)step->offset + 256);
	bool deferred = small && step->base && !(step->flags & CACHE_ADDRESS_32);
	if (deferred)
		asm_load(as, RAX, slot_address(step->base));
	else
		asm_constant(as, RAX, step->offset);
	if (!deferred && step->base)
		asm_memory(as, OP_ADD | OP_WIDE, RAX, slot_address(step->base));
	if (step->index && step->scale % 4) {
		asm_load(as, RDX, slot_address(step->index));
		asm_lea(as, RAX, asm_indexed(RAX, RDX, step->scale % 4, 0));
	} else if (step->index) {
		asm_memory(as, OP_ADD | OP_WIDE, RAX, slot_address(step->index));
	}
	if (step->flags & CACHE_ADDRESS_32)
		asm_registers(as, OP_LOAD, RAX, RAX);
	if (step->flags & (CACHE_FS | CACHE_GS))
		asm_memory(as, OP_ADD | OP_WIDE, RAX,
			   step->flags & CACHE_FS ? IN_BATCH(fs_base) : IN_BATCH(gs_base));
	return deferred ? (int32_t)step->offset : 0;
}

static unsigned extent_of(const struct compiler *compiler, const struct cache_step *step)
{
	return MIN(step->size - 1U, (unsigned)compiler->granule_mask);
}

// Compares the granule of the step's last byte with what the filter has for its first.
static void emit_data_test(const struct compiler *compiler, struct assembler *as,
			   const struct cache_step *step)
{
	unsigned extent = extent_of(compiler, step);
	if (!step->base && !step->index && !step->flags) {
		asm_constant(as, RDX, (step->offset + extent) | compiler->granule_mask);
		asm_constant(as, RAX, step->offset & compiler->data_filter_mask);
	} else {
		int32_t remainder = emit_address(as, step);
		asm_lea(as, RDX, asm_at(RAX, remainder + (int32_t)extent));
		if (remainder)
			asm_arith(as, ARITH_ADD, 0, RAX, remainder);
		asm_arith(as, ARITH_OR, OP_WIDE, RDX, compiler->granule_mask);
		asm_arith(as, ARITH_AND, 0, RAX, compiler->data_filter_mask);
	}
	asm_memory(as, OP_CMP_TO | OP_WIDE, RDX, asm_indexed(BATCH, RAX, 0, 0));
}

static void emit_miss_call(struct assembler *as, const uint8_t *routine, uint32_t site)
{
	asm_constant(as, RSI, site);
	asm_call(as, routine);
}

static void emit_data(struct compiler *compiler, const struct cache_step *step, uint32_t site)
{
	emit_data_test(compiler, &compiler->hot, step);
	asm_branch(&compiler->hot, CC_NE, compiler->cold.at);
	emit_miss_call(&compiler->cold, compiler->data_miss, site);
	asm_jump(&compiler->cold, compiler->hot.at);
}

struct path_compiler {
	struct compiler *compiler;
	struct cache_path path;
	struct cache_step steps[UINT8_MAX];
	uint64_t fetched[FETCH_FILTER_MOST_SETS]; // What the fetch filter is known to hold here.
};

// Returns whether the test was needed.
static bool emit_fetch_test(struct path_compiler *current, uint64_t granule)
{
	struct compiler *compiler = current->compiler;
	struct assembler *as = &compiler->hot;
	size_t set = granule / compiler->model->granule % compiler->model->fetch_filter_sets;
	if (current->fetched[set] == granule)
		return false;
	current->fetched[set] = granule;
	struct asm_address place =
		asm_at(BATCH, (int32_t)(offsetof(struct batch, fetch_filter) + set * sizeof(uint64_t)));
	if (granule <= INT32_MAX) {
		asm_memory(as, OP_ARITH_IMM32 | OP_WIDE, ARITH_CMP, place);
		asm_u32(as, granule);
	} else {
		asm_constant(as, RDX, granule);
		asm_memory(as, OP_CMP_TO | OP_WIDE, RDX, place);
	}
	asm_branch(as, CC_NE, compiler->cold.at);
	return true;
}

static void emit_fetch(struct path_compiler *current, const struct cache_step *step, uint32_t site)
{
	struct compiler *compiler = current->compiler;
	uint64_t first = step->offset | compiler->granule_mask;
	uint64_t last = (step->offset + extent_of(compiler, step)) | compiler->granule_mask;
	bool tested = emit_fetch_test(current, first);
	if (!emit_fetch_test(current, last) && !tested)
		return;
	asm_constant(&compiler->cold, RDX, last);
	emit_miss_call(&compiler->cold, first == last ? compiler->fetch_miss : compiler->fetch_split, site);
	asm_jump(&compiler->cold, compiler->hot.at);
}

static void emit_jump_event(struct assembler *as, const struct cache_step *step, uint32_t site)
{
	struct asm_address event = asm_indexed(BATCH, RCX, 3, offsetof(struct batch, jumps));
	asm_load(as, RAX, IN_BATCH(jump_count));
	asm_lea(as, RCX, asm_indexed(RAX, RAX, 0, 0));
	asm_constant(as, RDX, step->offset << 32 | site);
	asm_store(as, event, RDX);
	asm_load(as, RDX, slot_address(step->base));
	event.displacement += offsetof(struct jump_event, target);
	asm_store(as, event, RDX);
	emit_count(as, RAX, 1, BATCH_JUMPS - 1);
	asm_store(as, IN_BATCH(jump_count), RAX);
}

static void emit_branch_events(struct path_compiler *current)
{
	struct assembler *as = &current->compiler->hot;
	struct asm_address event = ITEM_IN_BATCH(branches, BRANCH_COUNT, 0);
	int32_t count = 0;
	bool jumped = false;
	for (unsigned i = 0; i < current->path.step_count; i++) {
		const struct cache_step *step = &current->steps[i];
		uint32_t site = current->path.first_step + i;
		if (step->kind == CACHE_FETCH && step->flags & CACHE_CONDITIONAL) {
			asm_store_u32(as, event,
				      branch_event(site, step->offset, path_takes(&current->path, step, i)));
			event.displacement += sizeof(uint32_t);
			count++;
		} else if (step->kind == CACHE_FETCH && step->flags & CACHE_INDIRECT && !jumped) {
			emit_jump_event(as, step, site);
			jumped = true;
		}
	}
	if (count)
		emit_count(as, BRANCH_COUNT, count, BATCH_BRANCHES - BATCH_HEADROOM);
}

static void emit_path(struct path_compiler *current, uint32_t id)
{
	struct compiler *compiler = current->compiler;
	struct assembler *as = &compiler->hot;
	for (unsigned i = 0; i < current->path.step_count; i++) {
		const struct cache_step *step = &current->steps[i];
		if (step->kind == CACHE_FETCH)
			emit_fetch(current, step, current->path.first_step + i);
		else
			emit_data(compiler, step, current->path.first_step + i);
	}
	if (compiler->model->branch_sim)
		emit_branch_events(current);
	asm_memory(as, OP_UNARY | OP_WIDE, UNARY_INC, asm_at(RUNS, (int32_t)id * 8));
	asm_arith(as, ARITH_ADD, OP_WIDE, RECORD, current->path.slot_count * 8);
	asm_registers(as, OP_CMP | OP_WIDE, RECORD, END);
	asm_branch(as, CC_AE, compiler->code);
	emit_dispatch(as);
}

void compiler_add(struct compiler *compiler, uint32_t id, const struct cache_path *path,
		  const struct cache_step *steps)
{
	struct path_compiler current = { .compiler = compiler, .path = *path };
	memcpy(current.steps, steps, path->step_count * sizeof(*steps));
	for (unsigned i = 0; i < path->step_count; i++)
		if (step_is_vector(&current.steps[i]) || step_is_repeated(&current.steps[i]))
			return;
	pthread_mutex_lock(&compiler->lock);
	bool has_room = compiler->hot.at + PATH_MOST_BYTES < compiler->code + HOT_BYTES &&
			compiler->cold.at + PATH_MOST_BYTES < compiler->code + HOT_BYTES + COLD_BYTES;
	if (has_room && !atomic_load(&compiler->entries[id])) {
		compiler->hot.at += -(uintptr_t)compiler->hot.at % 16;
		uint32_t start = compiler->hot.at - compiler->code;
		emit_path(&current, id);
		atomic_store(&compiler->entries[id], start);
	}
	pthread_mutex_unlock(&compiler->lock);
}
