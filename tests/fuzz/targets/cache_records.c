// Paths, steps and records with any values go through the simulation, generated code included, to the
// profile.
#include <sys/mman.h>

#include "recording.h"
#include "simulate/pipeline.h"
#include "simulate/tally.h"

enum { PATHS = 6, STEPS_A_PATH = 6, SLOTS = 4, MOST_REPEATS = 200 };

static struct cache_step take_step(struct input *input, bool is_first)
{
	struct cache_step step = { .kind = is_first ? CACHE_FETCH : take_below(input, 3), .lanes = 8 };
	step.flags = 1 << take_below(input, 16);
	step.size = 1 << take_below(input, 5);
	step.base = take_below(input, SLOTS);
	step.index = step.mask = take_below(input, SLOTS);
	step.offset = take_address(input);
	while (take_below(input, 4) == 1)
		scribble(input, &step, offsetof(struct cache_step, offset));
	return step;
}

static void describe_code(struct input *input, struct cache_image *image)
{
	struct mapping code = take_mapping(input);
	image->modules[1] = (struct cache_module){ code.start, code.end, code.offset, code.inode, getpid() };
	stpcpy(image->modules[1].path, code.path);
	for (image->path_count = 1; image->path_count <= PATHS; image->path_count++) {
		struct cache_path *path = &image->paths[image->path_count];
		*path = (struct cache_path){ image->step_count, 1, STEPS_A_PATH, SLOTS };
		for (int i = 0; i < STEPS_A_PATH; i++)
			image->steps[image->step_count++] = take_step(input, !i);
		if (take_below(input, 4) == 1)
			scribble(input, path, sizeof(*path));
	}
}

// Records are repeated, since only a hot path is compiled.
static void send_chunk(struct input *input, struct cache_channel *channel)
{
	uint32_t index = cache_chunk_take(channel);
	uint64_t *next = channel->records[index];
	for (uint32_t left = take_below(input, 12); left; left--) {
		uint64_t record[SLOTS] = { 1 + take_below(input, PATHS) };
		for (int slot = take_below(input, 32) != 1; slot < SLOTS; slot++)
			record[slot] = take_number(input);
		for (uint32_t repeats = take_below(input, MOST_REPEATS); repeats; repeats--)
			next = mempcpy(next, record, sizeof(record));
	}
	struct cache_chunk *chunk = &channel->chunks[index];
	chunk->used = (next - channel->records[index]) * sizeof(*next);
	chunk->origin = (struct cache_origin){ .thread = 1 + take_below(input, 2), .process = 1, .image = 1 };
	while (take_below(input, 3) == 1)
		scribble(input, chunk, sizeof(*chunk));
	chunk->origin.pid = 0;
	cache_chunk_submit(channel, index);
}

static void write_counts(struct session *session, const struct model *model, const traced_codes_t *codes)
{
	scoped(locator) struct locator locator = { .opener.modules.profile = session->profile };
	scoped(tally) struct tally tally = { 0 };
	vec_each (code, codes) {
		opener_open(&locator.opener, cache_module_key((*code)->id, 1), (*code)->image->modules[1]);
		tally_add_image(&tally, &locator, model, *code);
	}
	tally_write(&tally, model, session->profile, session->run);
}

static void run(struct input *input)
{
	scoped(recording) struct session session;
	recording_open(&session);
	uint32_t options = take_below(input, 8);
	struct model model = { .levels = { { 4096, 2, 64 }, { 4096, 4, 64 }, { 65536, 8, 64 } },
			       .cache_sim = true,
			       .branch_sim = options & 1,
			       .miss_curve = options & 2,
			       .plain = options & 4 };
	model_complete(&model);
	struct pipeline *pipeline;
	expect_success(pipeline_create(&model, "", &pipeline) ?: pipeline_start(pipeline));
	struct cache_image *image = mmap(NULL, sizeof(*image), PROT_READ | PROT_WRITE, MAP_SHARED,
					 pipeline_channel_fd(pipeline), (off_t)cache_image_offset(1));
	describe_code(input, image);
	for (int chunks = 0; chunks < 4 && input->size; chunks++)
		send_chunk(input, pipeline_channel(pipeline));
	pipeline_finish(pipeline);

	scoped(vec) traced_codes_t finished = pipeline_take_finished(pipeline);
	scoped(vec) traced_codes_t unfinished = pipeline_list_unfinished(pipeline);
	write_counts(&session, &model, finished.count ? &finished : &unfinished);
	vec_each (code, &finished)
		traced_code_destroy(*code, &model);
	munmap(image, sizeof(*image));
	pipeline_destroy(pipeline);
}

const struct fuzz_target cache_records_target = { run, .rounds = 25 };
