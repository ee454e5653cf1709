// Charges a batch to the objects that its addresses belong to. The notes in it change where those lie, so it
// is taken a stretch at a time, from one note to the next.
#include "simulate/analysis.h"

#include "simulate/data/results.h"
#include "simulate/data/sharing.h"
#include "simulate/data/window.h"
#include "simulate/lru.h"
#include "simulate/traced_code.h"

enum { SEEN_SHIFT = 15, SEEN_CACHE = 64 };

// A reference outside the windows tells which object its site uses, unless one inside does.
#define STRAY_WEIGHT 1e-4F

// The lines that a thread has used, in blocks of 2^SEEN_SHIFT bits.
struct seen_lines {
	struct map blocks;
	struct {
		uint64_t number, *bits;
	} recent[SEEN_CACHE];
};

struct thread_state {
	struct allocating allocating;
	struct seen_lines seen;
	struct window window;
	uint32_t window_number, image;
};

struct process_state {
	struct data_objects *objects; // Once it has run.
	struct memory memory;
	struct recency reuse;
	struct sharing sharing;
};

struct batch_state {
	bool was_cold[BATCH_DATA];
};

struct charger {
	const struct model *model;
	const struct batch *batch;
	const struct cache_step *steps;
	struct data_run *run;
	struct data_image *image;
	struct process_state *process;
	struct thread_state *thread;
	bool *was_cold;
	unsigned line_shift;
};

static unsigned lanes(const struct model *model, unsigned phase)
{
	return model->data;
}

static size_t state_size(const struct model *model, enum scope scope)
{
	static const size_t sizes[SCOPE_COUNT] = {
		[SCOPE_BATCH] = sizeof(struct batch_state),     [SCOPE_THREAD] = sizeof(struct thread_state),
		[SCOPE_PROCESS] = sizeof(struct process_state), [SCOPE_IMAGE] = sizeof(struct data_image),
		[SCOPE_RUN] = sizeof(struct data_run),
	};
	return sizes[scope];
}

static __attribute__((noinline)) uint64_t *seen_block(struct seen_lines *seen, uint64_t number)
{
	struct map_entry *block = map_insert(&seen->blocks, number);
	return block->pointer = block->pointer ?: ecalloc(1, (1 << SEEN_SHIFT) / CHAR_BIT);
}

static inline bool is_first_use(struct seen_lines *seen, uint64_t line)
{
	uint64_t number = (line >> SEEN_SHIFT) + 1, bit = 1ULL << line % 64;
	__auto_type recent = &seen->recent[number % SEEN_CACHE];
	if (__builtin_expect(recent->number != number, 0)) {
		recent->number = number;
		recent->bits = seen_block(seen, number);
	}
	uint64_t *word = &recent->bits[line % (1 << SEEN_SHIFT) / 64], before = *word;
	*word = before | bit;
	return !(before & bit);
}

static uint32_t find_row(struct data_image *image, uint32_t site, uint32_t object)
{
	struct map_entry *entry = map_insert(&image->positions, (uint64_t)site << 32 | object);
	if (!entry->number) {
		vec_push(&image->rows, { .key = { site, object } });
		entry->number = image->rows.count;
	}
	return entry->number - 1;
}

static inline bool is_row_of(const struct data_row *row, uint32_t site, uint32_t object)
{
	return row->key.site == site && row->key.object == object;
}

static __attribute__((noinline)) struct data_row *change_row(struct data_image *image, uint32_t site,
							     uint32_t object)
{
	uint32_t *recent = &image->recent[(site + object * 0x9e37U) % (1 << ROW_CACHE_BITS)];
	if (!is_row_of(&image->rows.items[*recent], site, object))
		*recent = find_row(image, site, object);
	image->latest[site] = *recent;
	return &image->rows.items[*recent];
}

// Going by the site alone lets the processor count before it has found the object.
static inline struct data_row *row_of(struct data_image *image, uint32_t site, uint32_t object)
{
	struct data_row *row = &image->rows.items[image->latest[site]];
	return __builtin_expect(is_row_of(row, site, object), 1) ? row : change_row(image, site, object);
}

static inline struct data_row *row_for(const struct charger *charger, uint32_t site, uint64_t address)
{
	return row_of(charger->image, site,
		      memory_object_at(&charger->run->objects, &charger->process->memory,
				       &charger->thread->allocating, address));
}

static inline bool is_followed(uint64_t line)
{
	return !(line * 0x9e3779b97f4a7c15 >> (64 - REUSE_SHIFT));
}

// `row` is NULL for a miss that is cold, or does not count.
static void follow_reuse(const struct charger *charger, uint64_t line, struct data_row *row, bool missed_last)
{
	unsigned tier = recency_touch(&charger->process->reuse, line);
	if (!row)
		return;
	struct data_run *run = charger->run;
	while (run->reuse.count <= row->key.object)
		vec_push(&run->reuse, { 0 });
	run->reuse.items[row->key.object].misses[tier]++;
	uint64_t bytes = (uint64_t)REUSE_FIRST_LINES << tier << charger->line_shift;
	row->last_seen += missed_last;
	row->last_conflicts += missed_last && 2 * bytes <= charger->model->levels[LEVEL_LL].size;
}

// Any miss: it may be cold, be half of a reference, or not count.
static __attribute__((noinline)) void charge_unusual_miss(const struct charger *charger, size_t entry)
{
	const struct batch *batch = charger->batch;
	uint64_t line = batch->addresses[entry] >> charger->line_shift;
	bool is_cold = charger->was_cold[entry] = is_first_use(&charger->thread->seen, line);
	struct data_row *row = NULL;
	if (!(batch->origin.flags & CACHE_UNCOUNTED) && batch_counts_miss(batch, entry)) {
		row = row_for(charger, batch->sites[entry] & SITE_MASK, batch->addresses[entry]);
		row->misses++;
		row->last_misses += batch->outcomes[entry] / MISSED_LAST;
		row->cold_misses += is_cold;
	}
	if (is_followed(line))
		follow_reuse(charger, line, is_cold ? NULL : row, batch->outcomes[entry] & MISSED_LAST);
}

// What the last level has, a lone thread has used before.
static bool cold_misses_reach_memory(const struct charger *charger)
{
	return charger->process->sharing.threads.count == 1 &&
	       charger->model->levels[LEVEL_LL].line <= charger->model->levels[LEVEL_D1].line;
}

static void charge_misses(const struct charger *charger, size_t from, size_t to)
{
	const struct batch *batch = charger->batch;
	if (batch->origin.flags & CACHE_UNCOUNTED || batch->window.part ||
	    charger->thread->allocating.is_in_allocator || !cold_misses_reach_memory(charger)) {
		lru_each_miss (i, batch->outcomes, from, to)
			charge_unusual_miss(charger, i);
		return;
	}
	const struct address_nodes nodes = charger->run->objects.nodes;
	address_map_t map = charger->process->memory.map;
	struct data_image *image = charger->image;
	unsigned line_shift = charger->line_shift;
	lru_each_miss (i, batch->outcomes, from, to) {
		uint64_t address = batch->addresses[i];
		uint32_t site = batch->sites[i];
		if (__builtin_expect(site > SITE_MASK || batch->outcomes[i] != MISSED_FIRST ||
					     is_followed(address >> line_shift),
				     0))
			charge_unusual_miss(charger, i);
		else
			row_of(image, site, address_map_at(&nodes, map, address))->misses++;
	}
}

static void vote_for_addresses(const struct charger *charger, struct shared_pair *pair,
			       const struct line_use *uses[2])
{
	bool agrees = pair->addresses[0] == uses[0]->address && pair->addresses[1] == uses[1]->address;
	if (pair->lead) {
		pair->lead += agrees ? 1 : -1;
		return;
	}
	pair->lead = 1;
	for (unsigned side = 0; side < 2; side++) {
		pair->addresses[side] = uses[side]->address;
		pair->offsets[side] = memory_offset_of(&charger->run->objects, &charger->process->memory,
						       uses[side]->object, uses[side]->address);
	}
}

static void share_line(const struct charger *charger, uint64_t line, const struct line_use *use)
{
	const struct batch *batch = charger->batch;
	struct line_move move = sharing_refer(&charger->process->sharing, batch->origin.thread,
					      batch->window.number, line, use, batch->window.weight);
	if (move.moves <= 0)
		return;
	bool swaps = (ORDER(use->address, move.other.address) ?: ORDER(use->pc, move.other.pc)) > 0;
	const struct line_use *uses[2] = { swaps ? &move.other : use, swaps ? use : &move.other };
	const struct memory *memory = &charger->process->memory;
	struct shared_pair *pair =
		sums_row(&charger->run->pairs, { { { memory_code_at(memory, uses[0]->pc), uses[0]->object },
						   { memory_code_at(memory, uses[1]->pc), uses[1]->object } },
						 move.is_true });
	pair->count.moves += move.moves;
	pair->count.seen++;
	vote_for_addresses(charger, pair, uses);
}

// A bit for each 64th of the line, or each byte of a short one.
static uint64_t bytes_of_line(unsigned line_shift, uint64_t first, uint64_t last)
{
	unsigned unit = line_shift > 6 ? line_shift - 6 : 0;
	uint64_t within = (1ULL << line_shift) - 1;
	return (2ULL << ((last & within) >> unit)) - (1ULL << ((first & within) >> unit));
}

// The part of a reference that lies in one granule. `entry` is its place in the batch, if it missed.
static void watch_part(const struct charger *charger, const struct touch *touch, struct data_row *row,
		       uint64_t first, uint64_t last, const uint32_t *entry)
{
	struct window *window = &charger->thread->window;
	bool is_measured = entry && charger->batch->window.part == WINDOW_MIDDLE;
	uint64_t line = first >> charger->line_shift, bytes = bytes_of_line(charger->line_shift, first, last);
	bool would_hit = window_refer(window, line, bytes, entry, is_measured ? row : NULL);
	if (is_measured && !charger->was_cold[*entry] && batch_counts_miss(charger->batch, *entry))
		sampled_share_add(&row->conflicts, would_hit, 1, window->weight, window->number);
	if (charger->process->sharing.threads.count > 1)
		share_line(charger, line,
			   &(struct line_use){ touch->address, touch->pc, bytes, row->key.object,
					       charger->steps[touch->site].kind != CACHE_READ });
}

static void vote_for_stride(struct data_row *row, int64_t stride)
{
	if (!row->stride_lead)
		row->stride = stride;
	row->stride_lead += row->stride == stride ? 1 : -1;
}

static void charge_touch(const struct charger *charger, const struct touch *touch)
{
	const struct batch *batch = charger->batch;
	struct window *window = &charger->thread->window;
	uint32_t entries[2] = { touch->entry, touch->entry + touch->passed[0] };
	bool missed[2] = { touch->passed[0] && batch->outcomes[entries[0]],
			   touch->passed[1] && batch->outcomes[entries[1]] };
	uint64_t last = touch->address + touch->size - 1, second = last & -(uint64_t)charger->model->granule;
	struct data_row *row =
		row_for(charger, touch->site, missed[1] && !missed[0] ? second : touch->address);
	uint32_t hits = touch->elements - (missed[0] || missed[1]);
	if (!window->image) {
		sampled_share_add(&row->hits, 1, hits, STRAY_WEIGHT, 0);
		return;
	}
	sampled_share_add(&row->hits, 1, hits, window->weight, window->number);
	// The two operands of a string instruction have one pc.
	int64_t stride = window_stride(window, touch->pc + (charger->steps[touch->site].kind == CACHE_WRITE),
				       touch->address);
	if (missed[0] || missed[1])
		vote_for_stride(row, stride);
	bool is_split = second > touch->address;
	watch_part(charger, touch, row, touch->address, is_split ? second - 1 : last,
		   missed[0] ? &entries[0] : NULL);
	if (is_split)
		watch_part(charger, touch, row, second, last, missed[1] ? &entries[1] : NULL);
}

static void move_window(const struct charger *charger)
{
	struct thread_state *thread = charger->thread;
	struct window_place place = charger->batch->window;
	if (!place.part || place.number != thread->window_number ||
	    thread->image != charger->batch->origin.image)
		drop_window(&thread->window);
	thread->image = charger->batch->origin.image;
	thread->window_number = place.number;
	if (place.part && !thread->window.image)
		window_open(&thread->window, charger->image, charger->model->levels[LEVEL_D1],
			    ++charger->run->windows, place.weight - 1 + STRAY_WEIGHT);
}

static void start_process(const struct charger *charger)
{
	struct data_objects *objects = charger->process->objects = &charger->run->objects;
	if (!objects->all.count)
		data_objects_init(objects);
	charger->process->reuse = (struct recency){ REUSE_FIRST_LINES >> REUSE_SHIFT, REUSE_TIERS };
	memory_inherit(objects, &charger->process->memory, &charger->thread->allocating,
		       charger->batch->origin.process);
}

static void run(const struct task *task)
{
	const struct batch *batch = task->batch;
	struct charger charger = { task->model,
				   batch,
				   task->code->image->steps,
				   task->state[SCOPE_RUN],
				   task->state[SCOPE_IMAGE],
				   task->state[SCOPE_PROCESS],
				   task->state[SCOPE_THREAD],
				   ((struct batch_state *)task->state[SCOPE_BATCH])->was_cold,
				   __builtin_ctz(task->model->levels[LEVEL_D1].line) };
	struct allocating *allocating = &charger.thread->allocating;
	if (!charger.process->objects)
		start_process(&charger);
	if (!charger.image->rows.count) // So that every place of `latest` and `recent` names a row.
		find_row(charger.image, 0, ALL_OTHER);
	move_window(&charger);
	sharing_note_thread(&charger.process->sharing, batch->origin.thread, batch->window.number,
			    batch->is_full_chunk);
	struct note_event done = { 0 }, end = { .data_before = batch->data_count,
						.calls_before = batch->call_count,
						.touches_before = batch->touch_count };
	for (size_t i = 0; i <= batch->note_count; i++) {
		const struct note_event *next = i < batch->note_count ? &batch->notes[i] : &end;
		charge_misses(&charger, done.data_before, MIN(next->data_before, batch->data_count));
		for (uint32_t touch = done.touches_before; touch < next->touches_before; touch++)
			charge_touch(&charger, &batch->touches[touch]);
		memory_follow_calls(allocating, &batch->calls[done.calls_before],
				    next->calls_before - done.calls_before);
		if (next != &end)
			memory_apply_note(&charger.run->objects, &charger.process->memory, allocating,
					  task->model->opener, &next->note, batch->file_name);
		done = *next;
	}
}

static void forget(void *image_state, uint32_t sites)
{
	vec_each (row, &((struct data_image *)image_state)->rows)
		*row = (struct data_row){ .key = row->key };
}

static void checkpoint(void *run_state, bool keeps)
{
	struct data_run *whole = run_state;
	vec_each (pair, &whole->pairs)
		*(keeps ? &pair->kept : &pair->count) = keeps ? pair->count : pair->kept;
	vec_each (reuse, &whole->reuse)
		memcpy(keeps ? reuse->kept : reuse->misses, keeps ? reuse->misses : reuse->kept,
		       sizeof(reuse->kept));
}

static void release(void *state, enum scope scope)
{
	struct thread_state *thread = state;
	struct process_state *process = state;
	struct data_run *whole = state;
	if (scope == SCOPE_THREAD) {
		drop_window(&thread->window);
		vec_free(&thread->allocating.calls);
		drop_map_and_values(&thread->seen.blocks);
	} else if (scope == SCOPE_PROCESS && process->objects) {
		memory_free(process->objects, &process->memory);
		drop_recency(&process->reuse);
		drop_map(&process->sharing.threads);
	} else if (scope == SCOPE_IMAGE) {
		vec_free(&((struct data_image *)state)->rows);
		drop_map(&((struct data_image *)state)->positions);
	} else if (scope == SCOPE_RUN) {
		drop_data_objects(&whole->objects);
		vec_free(&whole->reuse);
		sums_free(&whole->pairs);
	}
}

const struct analysis data_analysis = {
	.phase_count = 1,
	.comes_last = true,
	.lanes = lanes,
	.state_size = state_size,
	.run = run,
	.forget = forget,
	.checkpoint = checkpoint,
	.release = release,
	.save = data_results_save,
};
