#include "simulate/recovery.h"

#include "simulate/compiler.h"
#include "simulate/steps.h"

#include <string.h>
#include <sys/param.h>

enum {
	RUNS_BEFORE_COMPILING = 32,
	// After this many equal outcomes the predictor has learnt them, and more change nothing.
	MOST_REPEAT_BRANCHES = 16,
	MOST_VECTOR_LANES = 64,
	MOST_GATHER_LANES = 16,
	MOST_REPEAT_STREAMS = 2,
	LONGEST_REPEAT_BITS = 47,
	RUNS_WITH_TOUCHES = 4,
	MOST_STRAY_TOUCHES = 8192, // In a batch outside the windows.
};

struct interpreter {
	const struct model *model;
	struct batch *batch;
	struct executions *executions;
	const uint64_t *record;
	uint64_t granule_mask, data_filter_mask, fetch_filter_mask;
	unsigned fetch_line_shift;
	uint64_t pc;
	bool keeps_touches;
	struct pass pass;          // Its counts so far.
	struct path_habits habits; // Of the current record.
};

static inline uint64_t *filter_place(const struct interpreter *in, bool is_fetch, uint64_t address)
{
	if (is_fetch)
		return &in->batch->fetch_filter[address >> in->fetch_line_shift & in->fetch_filter_mask];
	return &in->batch->data_filter[(address & in->data_filter_mask) / sizeof(uint64_t)];
}

static inline void append(struct batch *batch, bool is_fetch, uint64_t address, uint32_t site)
{
	if (is_fetch)
		batch->data_before[batch->fetch_count] = batch->data_count;
	size_t index = is_fetch ? BATCH_DATA + batch->fetch_count++ : batch->data_count++;
	batch->addresses[index] = address;
	batch->sites[index] = site;
}

// Returns whether the granule passed the filter.
static inline bool offer(const struct interpreter *in, bool is_fetch, uint64_t granule, uint32_t site)
{
	uint64_t *place = filter_place(in, is_fetch, granule);
	if (*place == granule)
		return false;
	*place = granule;
	append(in->batch, is_fetch, granule, site);
	return true;
}

// Returns a bit for each half that passed.
static inline __attribute__((always_inline)) unsigned refer(const struct interpreter *in, bool is_fetch,
							    uint64_t address, unsigned size, uint32_t site)
{
	uint64_t first = address & ~in->granule_mask;
	uint64_t last = (address + MIN(size - 1, in->granule_mask)) & ~in->granule_mask;
	if (first == last)
		return offer(in, is_fetch, first, site);
	bool passed = offer(in, is_fetch, first, site | SITE_FIRST_HALF);
	return passed |
	       offer(in, is_fetch, last, site | SITE_SECOND_HALF | (passed ? SITE_AFTER_FIRST_HALF : 0)) << 1;
}

// More than one of `elements` lie in one granule.
static inline unsigned refer_to_data(const struct interpreter *in, uint64_t address, unsigned size,
				     unsigned elements, uint32_t site)
{
	struct batch *batch = in->batch;
	uint32_t entry = batch->data_count;
	unsigned passed = refer(in, false, address, size, site);
	if (in->keeps_touches && (batch->window.part || batch->touch_count < MOST_STRAY_TOUCHES))
		batch->touches[batch->touch_count++] = (struct touch){ address,
								       in->pc,
								       site,
								       entry,
								       MIN(size - 1, in->granule_mask) + 1,
								       elements,
								       { passed & 1, passed & 2 } };
	return passed;
}

static inline void note_passing(struct interpreter *in, unsigned position, bool passed)
{
	in->habits.passed[position / 64 % 2] |= (uint64_t)passed << position % 64;
}

static inline uint64_t slot(const struct interpreter *in, unsigned number)
{
	return number == CACHE_NO_SLOT ? 0 : in->record[number];
}

static inline uint64_t address_with(const struct interpreter *in, const struct cache_step *step,
				    uint64_t index)
{
	uint64_t address = slot(in, step->base) + (index << step->scale % 4) + step->offset;
	if (__builtin_expect(!step->flags, 1))
		return address;
	if (step->flags & CACHE_ADDRESS_32)
		address = (uint32_t)address;
	return address + (step->flags & CACHE_FS   ? in->batch->fs_base
			  : step->flags & CACHE_GS ? in->batch->gs_base
						   : 0);
}

static uint64_t active_lanes(const struct interpreter *in, const struct cache_step *step, unsigned lanes)
{
	if (step->flags & CACHE_MASK_BITS)
		return lanes < 64 ? in->record[step->mask] & ((1ULL << lanes) - 1) : in->record[step->mask];
	const int8_t *bytes = (const int8_t *)&in->record[step->mask];
	unsigned width = step->size == 8 ? 8 : 4;
	uint64_t active = 0;
	for (unsigned lane = 0; lane < lanes; lane++)
		active |= (uint64_t)(bytes[lane * width + width - 1] < 0) << lane;
	return active;
}

static int64_t gather_index(const struct interpreter *in, const struct cache_step *step, unsigned lane)
{
	if (step->flags & CACHE_INDICES_64)
		return (int64_t)in->record[step->index + lane];
	return (int32_t)(in->record[step->index + lane / 2] >> lane % 2 * 32);
}

// A gather or scatter is a reference for each active lane. A masked access is one, from its first active
// element to its last.
static void interpret_vector(struct interpreter *in, const struct cache_step *step, uint32_t site)
{
	bool gathers = step->flags & (CACHE_INDICES_32 | CACHE_INDICES_64);
	uint64_t active =
		active_lanes(in, step, MIN(step->lanes, gathers ? MOST_GATHER_LANES : MOST_VECTOR_LANES));
	if (!active)
		return;
	unsigned references = gathers ? __builtin_popcountll(active) : 1;
	in->executions->steps[site] += references;
	*(step->kind == CACHE_WRITE ? &in->pass.writes : &in->pass.reads) += references;
	if (gathers) {
		for (; active; active &= active - 1)
			refer_to_data(in,
				      address_with(in, step, gather_index(in, step, __builtin_ctzll(active))),
				      step->size, 1, site);
		return;
	}
	bool packed = step->flags & CACHE_PACKED;
	unsigned from = packed ? 0 : __builtin_ctzll(active);
	unsigned to = packed ? __builtin_popcountll(active) : 64 - __builtin_clzll(active);
	refer_to_data(in, address_with(in, step, slot(in, step->index)) + (uint64_t)from * step->size,
		      (to - from) * step->size, 1, site);
}

static void interpret_branch(struct interpreter *in, const struct cache_path *path,
			     const struct cache_step *step, unsigned position)
{
	struct batch *batch = in->batch;
	uint32_t site = path->first_step + position;
	in->pass.branches += !!(step->flags & CACHE_CONDITIONAL);
	if (step->flags & CACHE_CONDITIONAL)
		batch->branches[batch->branch_count++] =
			branch_event(site, step->offset, path_takes(path, step, position));
	else if (step->flags & CACHE_INDIRECT && position == path_last_fetch(path, step - position))
		batch->jumps[batch->jump_count++] = (struct jump_event){ .site = site,
									 .pc = (uint32_t)step->offset,
									 .target = slot(in, step->base) };
}

static void interpret_call(const struct interpreter *in, const struct cache_path *path,
			   const struct cache_step *steps, unsigned position)
{
	const struct cache_step *access = &steps[path_last_access(path, steps, position)];
	in->batch->calls[in->batch->call_count++] =
		(struct call_event){ address_with(in, access, slot(in, access->index)),
				     steps[position].flags & CACHE_CALL ? steps[position].offset : 0 };
}

// False if the steps make more references than those of any real path.
static bool interpret_path(struct interpreter *in, const struct cache_path *path,
			   const struct cache_step *steps)
{
	uint64_t fetched = FILTER_EMPTY; // An address in the latest granule.
	for (unsigned i = 0; i < path->step_count; i++) {
		const struct cache_step *step = &steps[i];
		uint32_t site = path->first_step + i;
		if (step->kind == CACHE_FETCH) {
			in->pc = step->offset;
			if (((in->pc ^ fetched) | ((in->pc + step->size - 1) ^ fetched)) > in->granule_mask) {
				note_passing(in, i, refer(in, true, in->pc, step->size, site));
				fetched = in->pc + MIN(step->size - 1U, in->granule_mask);
			}
			in->pass.instructions++;
			if (step->flags && in->model->branch_sim)
				interpret_branch(in, path, step, i);
			if (step->flags & (CACHE_CALL | CACHE_RETURN) && in->model->data)
				interpret_call(in, path, steps, i);
		} else if (!step_is_vector(step)) {
			uint64_t address = address_with(in, step, slot(in, step->index));
			in->habits.misaligned |= (address & (step->size - 1)) != 0;
			note_passing(in, i, refer_to_data(in, address, step->size, 1, site));
			in->pass.writes += step->kind == CACHE_WRITE;
			in->pass.reads += step->kind != CACHE_WRITE;
		} else if (MAX(in->batch->data_count, in->batch->touch_count) <
			   BATCH_DATA - 2 * (UINT8_MAX + MOST_GATHER_LANES)) {
			interpret_vector(in, step, site);
		} else {
			return false;
		}
	}
	return true;
}

struct stream {
	uint64_t address; // Of the first element.
	int64_t stride;
	uint32_t site;
	unsigned size;
};

// How many elements after the one at `address` lie wholly in its granule.
static uint64_t elements_in_granule(const struct interpreter *in, const struct stream *stream,
				    uint64_t address)
{
	uint64_t offset = address & in->granule_mask;
	if (offset + stream->size > in->granule_mask + 1)
		return 0;
	return (stream->stride > 0 ? in->granule_mask + 1 - offset - stream->size : offset) / stream->size;
}

// Elements that stay in their granules hit, and leave every set as it was. The exception is a cache with
// one way, where the two streams may keep evicting each other.
static uint64_t refer_to_elements(const struct interpreter *in, const struct stream *streams,
				  unsigned stream_count, uint64_t element, uint64_t count)
{
	bool may_skip = stream_count == 1 || in->model->levels[LEVEL_D1].ways > 1;
	while (element < count &&
	       MAX(in->batch->data_count, in->batch->touch_count) < BATCH_DATA - 2 * MOST_REPEAT_STREAMS) {
		uint64_t skipped = may_skip ? count - element - 1 : 0;
		for (const struct stream *stream = streams; stream < streams + stream_count; stream++)
			skipped = MIN(skipped, elements_in_granule(
						       in, stream,
						       stream->address + element * (uint64_t)stream->stride));
		for (const struct stream *stream = streams; stream < streams + stream_count; stream++) {
			uint64_t lowest = element + (stream->stride < 0 ? skipped : 0);
			refer_to_data(in, stream->address + lowest * (uint64_t)stream->stride,
				      (1 + skipped) * stream->size, 1 + skipped, stream->site);
		}
		element += 1 + skipped;
	}
	return element;
}

static void count_repeat(struct interpreter *in, const struct cache_step *fetch, uint32_t site,
			 uint64_t count)
{
	struct batch *batch = in->batch;
	bool ran_out = !slot(in, fetch->index); // It then takes one more round to find that rcx is zero.
	in->executions->steps[site] += count + ran_out;
	in->pass.instructions = in->pass.branches = count + ran_out;
	for (uint64_t i = 0; in->model->branch_sim && i < MIN(count, MOST_REPEAT_BRANCHES); i++)
		batch->branches[batch->branch_count++] = branch_event(site, fetch->offset, false);
	if (in->model->branch_sim && ran_out)
		batch->branches[batch->branch_count++] = branch_event(site, fetch->offset, true);
}

// Returns false if the batch filled up first, so that the instruction must be taken up again.
static bool interpret_repeat(struct interpreter *in, const struct cache_path *path,
			     const struct cache_step *steps, struct recovery *recovery)
{
	uint64_t *done = &recovery->elements_done;
	uint64_t count = slot(in, steps[0].base) - slot(in, steps[0].index);
	struct stream streams[MOST_REPEAT_STREAMS];
	unsigned stream_count = MIN(path->step_count - 1, MOST_REPEAT_STREAMS);
	for (unsigned i = 0; i < stream_count; i++) {
		struct cache_step step = steps[i + 1];
		int64_t moved = (int64_t)(slot(in, step.mask) - slot(in, step.base)),
			size = MAX(step.size, 1);
		if (step.flags & CACHE_ADDRESS_32) {
			moved = (int32_t)moved;
			count = (uint32_t)count;
		}
		streams[i] = (struct stream){ .address = address_with(in, &step, 0),
					      .stride = moved < 0 ? -size : size,
					      .site = path->first_step + i + 1,
					      .size = size };
		// Noise would take for ever to expand, and is unlikely to agree with itself.
		recovery->damaged |=
			count >> LONGEST_REPEAT_BITS || (uint64_t)moved != count * streams[i].stride;
	}
	if (recovery->damaged)
		return false;
	if (!*done) {
		refer(in, true, steps[0].offset, steps[0].size, path->first_step);
		count_repeat(in, &steps[0], path->first_step, count);
		for (unsigned i = 0; i < stream_count; i++) {
			in->executions->steps[streams[i].site] += count;
			*(steps[i + 1].kind == CACHE_WRITE ? &in->pass.writes : &in->pass.reads) += count;
		}
	}
	in->pc = steps[0].offset;
	*done = stream_count ? refer_to_elements(in, streams, stream_count, *done, count) : count;
	return *done >= count;
}

static void add_pass(struct interpreter *in)
{
	struct batch *batch = in->batch;
	in->pass.data_end = batch->data_count;
	in->pass.fetch_end = batch->fetch_count;
	in->pass.branch_end = batch->branch_count;
	in->pass.jump_end = batch->jump_count;
	batch->passes[batch->pass_count++] = in->pass;
}

// Returns false if the batch has no room for another.
static bool interpret_note(struct batch *batch, struct recovery *recovery)
{
	struct note_event *event = &batch->notes[batch->note_count++];
	*event = (struct note_event){ *(const struct cache_note *)recovery->next, batch->data_count,
				      batch->call_count, batch->touch_count };
	recovery->next += sizeof(event->note) / sizeof(uint64_t);
	if (event->note.kind != CACHE_NOTE_FILE)
		return true;
	memcpy(batch->file_name, recovery->next, CACHE_NAME_BYTES);
	batch->file_name[CACHE_NAME_BYTES - 1] = '\0';
	recovery->next += CACHE_NAME_BYTES / sizeof(uint64_t);
	return false;
}

static void interpret_record(struct interpreter *in, struct recovery *recovery)
{
	struct traced_code *code = recovery->code;
	uint32_t id = (uint32_t)*recovery->next;
	struct cache_path path;
	in->record = recovery->next;
	in->habits = (struct path_habits){ 0 };
	recovery->damaged = !traced_code_path(code, id, &path);
	if (recovery->damaged)
		return;
	const struct cache_step *steps = &code->image->steps[path.first_step];
	in->pass = (struct pass){ .path = id, .sp = slot(in, steps[0].mask) };
	in->keeps_touches = in->model->data && in->executions != code->uncounted &&
			    (recovery->window.part || in->executions->paths[id] < RUNS_WITH_TOUCHES);
	bool is_done = true;
	if (step_is_repeated(&steps[0]))
		is_done = interpret_repeat(in, &path, steps, recovery);
	else
		recovery->damaged = !interpret_path(in, &path, steps);
	if (in->model->callers)
		add_pass(in);
	if (!is_done)
		return;
	recovery->elements_done = 0;
	recovery->next += path.slot_count;
	uint64_t runs = ++in->executions->paths[id];
	if (runs <= RUNS_BEFORE_COMPILING / 4) // Everything is new to the filter at first.
		in->habits.passed[0] = in->habits.passed[1] = 0;
	if (code->compiler && runs <= RUNS_BEFORE_COMPILING && recovery->next < recovery->end)
		compiler_note_run(code->compiler, id, (uint32_t)*recovery->next, &in->habits);
	if (code->compiler && runs == RUNS_BEFORE_COMPILING)
		compiler_add(code->compiler, id, &path, steps);
}

static void empty_batch(struct batch *batch, const struct recovery *recovery)
{
	memset(batch, (uint8_t)FILTER_EMPTY, offsetof(struct batch, fs_base));
	batch->data_count = batch->fetch_count = batch->branch_count = batch->jump_count = 0;
	batch->call_count = batch->note_count = batch->touch_count = batch->pass_count = 0;
	batch->mispredicted_count = 0;
	batch->fs_base = recovery->origin.fs_base;
	batch->gs_base = recovery->origin.gs_base;
	batch->origin = recovery->origin;
	batch->window = recovery->window;
	batch->is_full_chunk = recovery->is_full_chunk;
}

static bool fill_batch(struct interpreter *in, struct recovery *recovery)
{
	struct compiler *compiler = recovery->window.part ? NULL : recovery->code->compiler;
	while (recovery->next < recovery->end && !recovery->damaged) {
		const uint64_t *from = recovery->next;
		if (batch_is_full(in->batch))
			return false;
		if ((uint32_t)*from == CACHE_NOTE_PATH && !interpret_note(in->batch, recovery))
			return false;
		if (recovery->next == from && compiler)
			recovery->next =
				compiler_run(compiler, from, recovery->end, in->batch, in->executions->paths);
		if (recovery->next == from)
			interpret_record(in, recovery);
	}
	return true;
}

bool recover(struct recovery *recovery, const struct model *model, unsigned worker, struct batch *batch)
{
	struct traced_code *code = recovery->code;
	struct interpreter in = {
		.model = model,
		.batch = batch,
		.executions =
			recovery->origin.flags & CACHE_UNCOUNTED ? code->uncounted : code->executions[worker],
		.granule_mask = model->granule - 1,
		.data_filter_mask = (uint64_t)(model->data_filter_sets - 1) * model->levels[LEVEL_D1].line,
		.fetch_filter_mask = model->fetch_filter_sets - 1,
		.fetch_line_shift = __builtin_ctz(model->levels[LEVEL_I1].line),
	};
	empty_batch(batch, recovery);
	bool is_done = fill_batch(&in, recovery);
	if (recovery->origin.flags & CACHE_UNSIMULATED)
		batch->data_count = batch->fetch_count = batch->branch_count = batch->jump_count = 0;
	return is_done;
}
