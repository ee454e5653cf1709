// The kernel frames these records, but their order, mappings, registers and stacks are up to the program.
// The timer sampler hands the same things to the tracker.
#include <sys/sysmacros.h>

#include "collect/samples/perf_records.h"
#include "recording.h"

enum { STREAM = 1, REGISTERS = 17, SP = 7, BP = 6, IP = 8, STACK_AT = 0x7000, MOST_STACK_WORDS = 32 };

typedef VEC(uint64_t) words_t;

static uint64_t take_task(struct input *input)
{
	uint64_t pid = take_pid(input);
	return pid | (take_below(input, 2) ? (uint64_t)take_pid(input) : pid) << 32;
}

static void add_text(words_t *words, const char *text)
{
	size_t count = strlen(text) / 8 + 1;
	vec_reserve(words, words->count + count);
	stpncpy((char *)&words->items[words->count], text, 8 * count);
	words->count += count;
}

static uint64_t take_pointer(struct input *input)
{
	return take_below(input, 3) ? take_address(input)
				    : STACK_AT + 8 * take_below(input, MOST_STACK_WORDS);
}

static void add_user_state(struct input *input, words_t *words)
{
	for (uint64_t left = *vec_push(words, take_below(input, 3)); left; left--) // the kernel's call chain
		vec_push(words, take_number(input));
	vec_push(words, PERF_SAMPLE_REGS_ABI_64);
	for (int i = 0; i < REGISTERS; i++)
		vec_push(words, i == SP ? STACK_AT : i == IP || i == BP ? take_pointer(input) : 0);
	uint64_t count = take_below(input, MOST_STACK_WORDS);
	vec_push(words, 8 * count);
	for (uint64_t i = 0; i < count; i++)
		vec_push(words, take_pointer(input));
	vec_push(words, take_below(input, 2) ? 8 * count : take_below(input, 8 * count + 1));
}

static void add_mapping(struct input *input, words_t *words)
{
	struct mapping code = take_mapping(input);
	uint64_t device = major(code.device) | (uint64_t)minor(code.device) << 32;
	uint64_t fields[] = { code.start, code.end - code.start, code.offset, device, code.inode, 0, 0 };
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		vec_push(words, fields[i]);
	add_text(words, take_below(input, 8) ? code.path : "//anon");
}

static words_t take_record(struct input *input)
{
	static const uint32_t types[] = { PERF_RECORD_MMAP2,  PERF_RECORD_SAMPLE, PERF_RECORD_SAMPLE,
					  PERF_RECORD_SAMPLE, PERF_RECORD_COMM,   PERF_RECORD_FORK,
					  PERF_RECORD_EXIT,   PERF_RECORD_LOST };
	struct perf_event_header header = { .type = types[take_below(input, COUNT_OF(types))] };
	header.misc = take_below(input, 2) ? PERF_RECORD_MISC_COMM_EXEC | PERF_RECORD_MISC_KERNEL : 0;
	words_t words = { 0 };
	vec_push(&words, 0);
	if (header.type == PERF_RECORD_SAMPLE)
		vec_push(&words, STREAM);
	vec_push(&words, take_task(input));
	if (header.type == PERF_RECORD_MMAP2)
		add_mapping(input, &words);
	else if (header.type == PERF_RECORD_COMM)
		add_text(&words, "name");
	else if (header.type != PERF_RECORD_SAMPLE)
		vec_push(&words, header.type == PERF_RECORD_LOST ? 1 : take_task(input));

	if (header.type != PERF_RECORD_SAMPLE)
		vec_push(&words, 0);
	vec_push(&words, take_time(input));
	if (header.type == PERF_RECORD_SAMPLE)
		add_user_state(input, &words);
	else
		vec_push(&words, STREAM);
	header.size = 8 * words.count;
	memcpy(words.items, &header, sizeof(header));
	return words;
}

static void run(struct input *input)
{
	scoped(recording) struct session session;
	recording_open(&session);
	scoped(tracker) struct tracker tracker = { 0 };
	tracker_init(&tracker, &session);
	tracker.tells_mappings = true;
	struct stops stops = { &tracker };
	struct perf_stream stream = { &(struct channel){ .period_s = 1e-3, .scale = 1 }, 1e-3 };
	scoped(map) struct map streams = { 0 };
	map_insert(&streams, STREAM)->pointer = &stream;
	do {
		for (uint32_t left = 1 + take_below(input, 32); left && input->size; left--) {
			scoped(vec) words_t record = take_record(input);
			perf_record_deliver((const struct perf_event_header *)record.items, &streams,
					    &tracker, &stops);
		}
		tracker_flush(&tracker, !input->size);
	} while (input->size);
}

const struct fuzz_target perf_records_target = { run, .rounds = 100 };
