// Paths, steps, records and notes with any values go through the simulation, generated code included, to the
// profile.
#include <sys/mman.h>

#include "recording.h"
#include "simulate/pipeline.h"
#include "simulate/tally.h"

enum { PATHS = 6, STEPS_A_PATH = 6, SLOTS = 4, MOST_REPEATS = 200, MOST_CHUNKS = 12 };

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

static uint64_t *put_note(struct input *input, uint64_t *next)
{
	struct cache_note note = { CACHE_NOTE_PATH, take_below(input, CACHE_NOTE_FORK + 2) };
	note.start = !take_below(input, 8)            ? take_number(input)
		     : note.kind == CACHE_NOTE_MODULE ? cache_module_key(1, 1)
		     : note.kind == CACHE_NOTE_FORK   ? 2
						      : take_address(input);
	note.size = take_number(input);
	next = mempcpy(next, &note, sizeof(note));
	if (note.kind != CACHE_NOTE_FILE)
		return next;
	memset(next, (int)take_below(input, 256), CACHE_NAME_BYTES);
	return next + CACHE_NAME_BYTES / sizeof(*next);
}

// Records are repeated, since only a hot path is compiled, and they move, so that they miss.
static uint64_t *put_records(struct input *input, uint64_t *next)
{
	uint64_t record[SLOTS] = { 1 + take_below(input, PATHS) };
	for (int slot = take_below(input, 32) != 1; slot < SLOTS; slot++)
		record[slot] = take_below(input, 2) ? take_number(input) : 0;
	uint64_t stride = take_below(input, 2) ? 1ULL << take_below(input, 14) : 0;
	for (uint32_t repeats = take_below(input, MOST_REPEATS); repeats; repeats--, record[1] += stride)
		next = mempcpy(next, record, sizeof(record));
	return next;
}

static void send_chunk(struct input *input, struct cache_channel *channel)
{
	uint32_t index = cache_chunk_take(channel);
	uint64_t *next = channel->records[index];
	for (uint32_t left = take_below(input, 16); left; left--)
		next = take_below(input, 3) ? put_records(input, next) : put_note(input, next);
	// Only a full chunk shows that its thread is computing, or gets past the first window.
	size_t length = next - channel->records[index];
	for (bool fills = length && take_below(input, 4) == 1;
	     fills && next < channel->records[index] + CACHE_CHUNK_FILL / sizeof(*next); next++)
		*next = *(next - length);
	struct cache_chunk *chunk = &channel->chunks[index];
	chunk->used = (next - channel->records[index]) * sizeof(*next);
	chunk->origin = (struct cache_origin){ .thread = 1 + take_below(input, 2), .image = 1 };
	chunk->origin.process = take_below(input, 4) == 1 ? 2 : 1;
	chunk->origin.flags = take_below(input, 4) == 1 ? take_below(input, 2 * CACHE_UNSIMULATED) : 0;
	while (take_below(input, 4) == 1)
		scribble(input, chunk, sizeof(*chunk));
	chunk->origin.pid = 0;
	cache_chunk_submit(channel, index);
}

static void write_counts(struct pipeline *pipeline, struct locator *locator, int64_t run)
{
	const struct model *model = locator->opener.model;
	scoped(vec) traced_codes_t codes = pipeline_list_unfinished(pipeline);
	scoped(tally) struct tally tally = { 0 };
	vec_each (code, &codes)
		tally_add_image(&tally, locator, model, *code);
	tally_write(&tally, locator, model, pipeline_run_states(pipeline), run);

	uint64_t totals[EVENT_COUNT], charged = 0;
	tally_totals(&tally, totals);
	vec_each (line, &tally.data)
		charged += line->figures.misses[0] + line->figures.misses[1];
	expect(charged <= totals[D1MR] + totals[D1MW]);
}

static void run(struct input *input)
{
	scoped(recording) struct session session;
	recording_open(&session);
	uint32_t options = take_below(input, 32);
	struct model model = { .levels = { { 4096, 2, 64 }, { 4096, 4, 64 }, { 65536, 8, 64 } },
			       .cache_sim = true,
			       .branch_sim = options & 1,
			       .miss_curve = options & 2,
			       .plain = options & 4,
			       .data = options & 8,
			       .callers = options & 16 };
	scoped(locator) struct locator locator = { .opener = { .modules.profile = session.profile,
							       .model = &model },
						   .keeps_frames = model.callers };
	model.opener = &locator.opener;
	model_complete(&model);
	struct pipeline *pipeline;
	expect_success(pipeline_create(&model, "", &pipeline) ?: pipeline_start(pipeline));
	struct cache_image *image = mmap(NULL, sizeof(*image), PROT_READ | PROT_WRITE, MAP_SHARED,
					 pipeline_channel_fd(pipeline), (off_t)cache_image_offset(1));
	describe_code(input, image);
	opener_open(&locator.opener, cache_module_key(1, 1), image->modules[1]);
	for (int chunks = 0; chunks < MOST_CHUNKS && input->size; chunks++)
		send_chunk(input, pipeline_channel(pipeline));
	pipeline_finish(pipeline);
	write_counts(pipeline, &locator, session.run);
	munmap(image, sizeof(*image));
	pipeline_destroy(pipeline);
}

const struct fuzz_target cache_records_target = { run, .rounds = 40 };
