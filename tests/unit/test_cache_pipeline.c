// Random programs are written to the channel as the translator would write them. The whole pipeline must then
// count, at every site, exactly what a plain simulator counts.
#include <sys/mman.h>

#include "base/random.h"
#include "plain_simulator.h"
#include "simulate/miss_curve.h"
#include "simulate/pipeline.h"
#include "unit.h"

enum {
	PATHS = 40,
	MOST_STEPS = PATHS * 64,
	SLOTS = 32,
	THREADS = 2,
	CURVE_POINTS = 7,
	SEEDS = 60,
	RECORDS = 6000
};
// What the slots of a record hold.
enum { POINTERS = 1, POINTER_COUNT = 4, INDEX = 5, TARGET = 6, MASK = 7, VECTOR = 8, SIGNS = 16 };
enum { COUNT_BEFORE = 20, COUNT_AFTER, POINTERS_AFTER };

#define FS_BASE 0x7f1234567700

struct trial {
	uint64_t random;
	struct model model;
	struct pipeline *pipeline;
	struct cache_image *image;
	uint64_t areas[4], area_bytes;

	struct plain_cache first[THREADS][2], last, curve[CURVE_POINTS];
	struct plain_predictor predictors[THREADS];
	unsigned thread;
	uint64_t expected[MOST_STEPS][EVENT_COUNT], curve_misses[CURVE_POINTS];
};

static uint64_t below(struct trial *trial, uint64_t limit)
{
	return random_next(&trial->random) % limit;
}

static struct geometry random_geometry(struct trial *trial, unsigned line, unsigned most_set_bits)
{
	static const unsigned ways[] = { 1, 2, 3, 4, 8, 8, 12, 16, 20, 32, 40 };
	struct geometry geometry = { .ways = ways[below(trial, COUNT_OF(ways))],
				     .line = line ?: 16U << below(trial, 4) };
	geometry.size = (uint64_t)geometry.ways * geometry.line << below(trial, most_set_bits + 1);
	geometry.size = MAX(geometry.size, 2ULL * geometry.line);
	assert_succeeds(geometry_check(geometry));
	return geometry;
}

static void choose_model(struct trial *trial)
{
	static const unsigned threads[] = { 0, 1, 3, 6, 12 };
	unsigned line = below(trial, 4) ? 32U << below(trial, 2) : 0;
	trial->model = (struct model){
		.levels = { random_geometry(trial, line, 7), random_geometry(trial, line, 7),
			    random_geometry(trial, line, 13) },
		.cache_sim = true,
		.branch_sim = below(trial, 2),
		.miss_curve = below(trial, 2),
		.threads = threads[below(trial, COUNT_OF(threads))],
		.plain = !below(trial, 8),
	};
	model_complete(&trial->model);
}

static struct trial *trial_create(uint64_t seed)
{
	struct trial *trial = ecalloc(1, sizeof(*trial));
	trial->random = seed;
	choose_model(trial);
	// The last area shares its narrow tags with the one before, or not. The first holds the tag 0.
	uint64_t areas[] = { 0x1000, 0x7ffffff00000, 0x550000000000,
			     0x550000000000 + (1ULL << (38 + below(trial, 12))) };
	memcpy(trial->areas, areas, sizeof(areas));
	trial->area_bytes = 1024 << below(trial, 10);
	for (unsigned t = 0; t < THREADS; t++)
		for (unsigned level = LEVEL_I1; level <= LEVEL_D1; level++)
			trial->first[t][level] = plain_cache_create(trial->model.levels[level]);
	trial->last = plain_cache_create(trial->model.levels[LEVEL_LL]);
	for (unsigned point = 0; point < CURVE_POINTS; point++) {
		struct geometry geometry;
		assert_true(curve_point(&trial->model, point, &geometry));
		trial->curve[point] = plain_cache_create(geometry);
	}
	assert_succeeds(pipeline_create(&trial->model, "", &trial->pipeline));
	assert_succeeds(pipeline_start(trial->pipeline));
	trial->image = mmap(NULL, sizeof(*trial->image), PROT_READ | PROT_WRITE, MAP_SHARED,
			    pipeline_channel_fd(trial->pipeline), (off_t)cache_image_offset(1));
	assert_ptr_not_equal(trial->image, MAP_FAILED);
	return trial;
}

static void trial_destroy(struct trial *trial)
{
	munmap(trial->image, sizeof(*trial->image));
	pipeline_destroy(trial->pipeline);
	for (unsigned t = 0; t < THREADS; t++)
		for (unsigned level = LEVEL_I1; level <= LEVEL_D1; level++)
			free(trial->first[t][level].ways);
	for (unsigned point = 0; point < CURVE_POINTS; point++)
		free(trial->curve[point].ways);
	free(trial->last.ways);
	free(trial);
}

static struct cache_step random_access(struct trial *trial, bool may_be_vector)
{
	static const uint8_t sizes[] = { 1, 2, 4, 8, 8, 8, 10, 16, 32, 64 };
	struct cache_step step = { .kind = CACHE_READ + below(trial, 2),
				   .size = sizes[below(trial, COUNT_OF(sizes))],
				   .base = POINTERS + below(trial, POINTER_COUNT),
				   .offset = below(trial, 32) * 8 - 128 };
	switch (below(trial, may_be_vector ? 12 : 8)) {
	case 0:
		return (struct cache_step){ step.kind, 0, step.size,
					    .offset = trial->areas[2] + below(trial, 500) };
	case 1:
		return (struct cache_step){ step.kind, CACHE_FS, step.size, .offset = step.offset };
	case 2:
		step.flags = below(trial, 2) ? CACHE_ADDRESS_32 : 0;
		step.index = INDEX;
		step.scale = below(trial, 4);
		return step;
	case 8:
		return (struct cache_step){ step.kind,
					    CACHE_MASK_BITS | (below(trial, 2) ? CACHE_PACKED : 0),
					    2,
					    step.base,
					    .mask = MASK,
					    .lanes = 8 };
	case 9:
		return (struct cache_step){
			step.kind, CACHE_MASK_SIGNS | CACHE_INDICES_32, 4, step.base, VECTOR, 2, SIGNS, 8
		};
	case 10:
		return (struct cache_step){
			step.kind, CACHE_MASK_BITS | CACHE_INDICES_64, 8, step.base, VECTOR, 0, MASK, 8
		};
	default:
		return step;
	}
}

static unsigned write_plain_steps(struct trial *trial, struct cache_step *steps, uint64_t pc)
{
	bool has_vectors = !below(trial, 8);
	unsigned count = 0, last_fetch = 0;
	for (uint64_t left = 1 + below(trial, 20); left > 0; left--) {
		last_fetch = count;
		steps[count++] = (struct cache_step){ .kind = CACHE_FETCH,
						      .size = 1 + below(trial, 15),
						      .offset = pc };
		pc += below(trial, 10) ? steps[last_fetch].size : below(trial, 9000);
		if (!below(trial, 5)) {
			steps[last_fetch].flags =
				CACHE_CONDITIONAL | (below(trial, 2) ? CACHE_FOLLOWS_TAKEN : 0);
		} else if (count > 1 && steps[count - 2].kind != CACHE_FETCH && below(trial, 2)) {
			steps[count] = steps[count - 2]; // As in a run of pushes.
			steps[count].offset += below(trial, 3) * steps[count].size - steps[count].size;
			count++;
		} else {
			for (uint64_t accesses = below(trial, 3); accesses > 0; accesses--)
				steps[count++] = random_access(trial, has_vectors);
		}
	}
	if (!steps[last_fetch].flags && below(trial, 2)) {
		steps[last_fetch].flags = CACHE_INDIRECT;
		steps[last_fetch].base = TARGET;
	}
	return count;
}

static unsigned write_repeat_steps(struct trial *trial, struct cache_step *steps, uint64_t pc)
{
	unsigned streams = 1 + below(trial, 2), size = 1U << below(trial, 4);
	steps[0] = (struct cache_step){ CACHE_FETCH,  CACHE_REPEATED, 3,
					COUNT_BEFORE, COUNT_AFTER,    .offset = pc };
	for (unsigned i = 0; i < streams; i++)
		steps[1 + i] = (struct cache_step){ CACHE_READ + i, 0, size, POINTERS + i,
						    .mask = POINTERS_AFTER + i };
	return 1 + streams;
}

static void write_program(struct trial *trial)
{
	struct cache_image *image = trial->image;
	for (image->path_count = 1; image->path_count <= PATHS; image->path_count++) {
		struct cache_step *steps = &image->steps[image->step_count];
		uint64_t pc = trial->areas[below(trial, 3)] + below(trial, 20000);
		unsigned count = image->path_count <= 2 ? write_repeat_steps(trial, steps, pc)
							: write_plain_steps(trial, steps, pc);
		image->paths[image->path_count] = (struct cache_path){ .first_step = image->step_count,
								       .step_count = count,
								       .slot_count = SLOTS,
								       .leaves_trace = below(trial, 2) };
		image->step_count += count;
	}
}

static void expect_data(struct trial *trial, uint32_t site, uint64_t address, unsigned size)
{
	size = MIN(size, trial->model.granule);
	uint64_t *counts = &trial->expected[site][trial->image->steps[site].kind == CACHE_READ ? DR : DW];
	plain_refer(&trial->first[trial->thread][LEVEL_D1], &trial->last, address, size, counts);
	for (unsigned point = 0; trial->model.miss_curve && point < CURVE_POINTS; point++)
		trial->curve_misses[point] += plain_misses(&trial->curve[point], address, size);
}

static void expect_fetch(struct trial *trial, uint32_t site)
{
	const struct cache_step *step = &trial->image->steps[site];
	plain_refer(&trial->first[trial->thread][LEVEL_I1], &trial->last, step->offset, step->size,
		    &trial->expected[site][IR]);
}

static void expect_branch(struct trial *trial, uint32_t site, bool taken)
{
	if (trial->model.branch_sim)
		trial->expected[site][BCM] += plain_mispredicts(&trial->predictors[trial->thread],
								trial->image->steps[site].offset, taken);
}

static void expect_vector(struct trial *trial, uint32_t site, const uint64_t *record)
{
	const struct cache_step *step = &trial->image->steps[site];
	int32_t indices[8], signs[8];
	memcpy(indices, &record[VECTOR], sizeof(indices));
	memcpy(signs, &record[SIGNS], sizeof(signs));
	uint64_t base = record[step->base] + step->offset;
	int first = -1, last = -1, active = 0;
	for (int lane = 0; lane < step->lanes; lane++) {
		if (step->flags & CACHE_MASK_SIGNS ? signs[lane] >= 0 : !(record[MASK] >> lane & 1))
			continue;
		if (step->flags & CACHE_INDICES_32)
			expect_data(trial, site, base + indices[lane] * 4L, step->size);
		else if (step->flags & CACHE_INDICES_64)
			expect_data(trial, site, base + record[VECTOR + lane], step->size);
		first = active++ ? first : lane;
		last = lane;
	}
	if (active && step->flags & CACHE_PACKED)
		expect_data(trial, site, base, active * step->size);
	else if (active && !step->index)
		expect_data(trial, site, base + first * step->size, (last - first + 1) * step->size);
}

static void expect_plain(struct trial *trial, const struct cache_path *path, const uint64_t *record)
{
	for (uint32_t site = path->first_step, end = site + path->step_count; site < end; site++) {
		const struct cache_step *step = &trial->image->steps[site];
		if (step->kind == CACHE_FETCH) {
			expect_fetch(trial, site);
			bool follows = step->flags & CACHE_FOLLOWS_TAKEN;
			if (step->flags & CACHE_CONDITIONAL)
				expect_branch(trial, site,
					      site + 1 == end && path->leaves_trace ? !follows : follows);
			if (step->flags & CACHE_INDIRECT && trial->model.branch_sim)
				trial->expected[site][BIM] += plain_mispredicts_target(
					&trial->predictors[trial->thread], step->offset, record[TARGET]);
		} else if (step->lanes) {
			expect_vector(trial, site, record);
		} else {
			uint64_t address = (step->base ? record[step->base] : 0) + step->offset +
					   (step->index ? record[step->index] << step->scale : 0);
			address = step->flags & CACHE_ADDRESS_32 ? address & UINT32_MAX : address;
			expect_data(trial, site, address + (step->flags & CACHE_FS ? FS_BASE : 0),
				    step->size);
		}
	}
}

// Now and then it is long enough to overflow a batch.
static void run_repeat(struct trial *trial, const struct cache_path *path, uint64_t *record, bool is_long)
{
	const struct cache_step *steps = &trial->image->steps[path->first_step];
	uint64_t count = is_long ? 3 * BATCH_ENTRIES : below(trial, 100);
	int64_t stride = is_long || below(trial, 2) ? steps[1].size : -steps[1].size;
	record[COUNT_AFTER] = count ? below(trial, 2) : 0;
	record[COUNT_BEFORE] = record[COUNT_AFTER] + count;
	for (unsigned i = 0; i < 2; i++)
		record[POINTERS_AFTER + i] = record[POINTERS + i] + count * stride;
	for (uint64_t element = 0; element < count + !record[COUNT_AFTER]; element++) {
		expect_fetch(trial, path->first_step);
		expect_branch(trial, path->first_step, element == count);
		for (unsigned i = 1; element < count && i < path->step_count; i++)
			expect_data(trial, path->first_step + i, record[steps[i].base] + element * stride,
				    steps[i].size);
	}
}

static void fill_slots(struct trial *trial, uint64_t *record, bool late)
{
	for (unsigned i = 0; i < POINTER_COUNT; i++) {
		uint64_t offset = below(trial, below(trial, 3) ? 512 : trial->area_bytes);
		record[POINTERS + i] = trial->areas[below(trial, late ? 4 : 3)] +
				       (late && below(trial, 2) ? offset : offset & -64ULL);
	}
	record[INDEX] = below(trial, 64);
	record[TARGET] = below(trial, 3);
	record[MASK] = below(trial, 4) ? random_next(&trial->random) : 0;
	for (unsigned i = 0; i < 8; i++) {
		record[VECTOR + i] = below(trial, 800) - 400;
		record[SIGNS + i % 4] = random_next(&trial->random);
	}
}

static void submit(struct trial *trial, uint32_t chunk, size_t slots)
{
	struct cache_channel *channel = pipeline_channel(trial->pipeline);
	channel->chunks[chunk].origin = (struct cache_origin){
		.thread = 1 + trial->thread, .process = 1, .image = 1, .fs_base = FS_BASE
	};
	channel->chunks[chunk].used = slots * sizeof(uint64_t);
	cache_chunk_submit(channel, chunk);
}

static void run_program(struct trial *trial)
{
	struct cache_channel *channel = pipeline_channel(trial->pipeline);
	uint64_t long_repeat_at = below(trial, 6 * RECORDS);
	for (uint64_t done = 0, id = 1; done < RECORDS;) {
		uint32_t chunk = cache_chunk_take(channel);
		uint64_t *record = channel->records[chunk];
		trial->thread = below(trial, THREADS);
		for (uint64_t left = below(trial, CACHE_CHUNK_FILL / 8 / SLOTS); left > 0;
		     left--, done++, record += SLOTS) {
			id = record[0] = 1 + (done == long_repeat_at ? 0
					      : below(trial, 4)      ? (id + below(trial, 2)) % PATHS
								     : below(trial, PATHS));
			fill_slots(trial, record, done > RECORDS / 2);
			if (id <= 2)
				run_repeat(trial, &trial->image->paths[id], record, done == long_repeat_at);
			else
				expect_plain(trial, &trial->image->paths[id], record);
		}
		submit(trial, chunk, record - channel->records[chunk]);
	}
}

static void count_site(const struct trial *trial, const struct traced_code *code, uint32_t id, uint32_t site,
		       uint64_t events[EVENT_COUNT])
{
	const struct cache_step *step = &trial->image->steps[site];
	for (unsigned worker = 0; worker <= trial->model.threads; worker++) {
		const struct executions *runs = code->executions[worker];
		if (runs)
			events[step->kind * (DR - IR)] +=
				id <= 2 || step->lanes ? runs->steps[site] : runs->paths[id];
	}
	for (unsigned a = 0; a < MAX_ANALYSES; a++)
		if (analyses[a]->attribute && code->states.of[a])
			analyses[a]->attribute(&trial->model, code->states.of[a], site, step, events);
}

static void compare(struct trial *trial, uint64_t seed)
{
	scoped(vec) traced_codes_t codes = pipeline_list_unfinished(trial->pipeline);
	assert_int_equal(codes.count, 1);
	assert_int_equal(pipeline_status(trial->pipeline).lost_chunks, 0);
	for (uint32_t id = 1; id <= PATHS; id++) {
		const struct cache_path *path = &trial->image->paths[id];
		for (uint32_t site = path->first_step; site < path->first_step + path->step_count; site++) {
			uint64_t events[EVENT_COUNT] = { 0 };
			count_site(trial, codes.items[0], id, site, events);
			for (unsigned event = 0; event < EVENT_COUNT; event++)
				if (events[event] != trial->expected[site][event])
					fail_msg("seed %lu, path %u, site %u: event %u is %lu, not %lu", seed,
						 id, site, event, events[event],
						 trial->expected[site][event]);
		}
	}
	for (unsigned a = 0; trial->model.miss_curve && a < MAX_ANALYSES; a++)
		if (analyses[a] == &miss_curve)
			assert_memory_equal(
				((const struct curve *)pipeline_run_states(trial->pipeline)->of[a])->misses,
				trial->curve_misses, sizeof(trial->curve_misses));
}

static void counts_equal_the_plain_simulator_s(void **state)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct trial *trial = trial_create(seed);
		write_program(trial);
		run_program(trial);
		pipeline_finish(trial->pipeline);
		compare(trial, seed);
		trial_destroy(trial);
	}
}

static void scribble(struct trial *trial, void *memory, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		((uint8_t *)memory)[i] = random_next(&trial->random);
}

// Every step and record is noise, and each chunk holds a path that does not exist.
static void overwritten_memory_is_counted_as_lost(void **state)
{
	enum { CHUNKS = 6 };
	for (uint64_t seed = 1; seed <= SEEDS / 4; seed++) {
		struct trial *trial = trial_create(seed);
		struct cache_channel *channel = pipeline_channel(trial->pipeline);
		write_program(trial);
		scribble(trial, trial->image->steps, trial->image->step_count * sizeof(struct cache_step));
		for (uint32_t site = 0; site < trial->image->step_count; site++)
			trial->image->steps[site].kind %= 4;
		for (unsigned i = 0; i < CHUNKS; i++) {
			uint32_t chunk = cache_chunk_take(channel);
			scribble(trial, channel->records[chunk], CACHE_CHUNK_BYTES);
			for (size_t slot = 0; slot < CACHE_CHUNK_FILL / 16; slot += SLOTS)
				channel->records[chunk][slot] = 1 + below(trial, PATHS);
			submit(trial, chunk, i ? CACHE_CHUNK_FILL / 8 : CACHE_CHUNK_BYTES);
		}
		pipeline_finish(trial->pipeline);
		assert_int_equal(pipeline_status(trial->pipeline).lost_chunks, CHUNKS);
		trial_destroy(trial);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counts_equal_the_plain_simulator_s),
		cmocka_unit_test(overwritten_memory_is_counted_as_lost),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
