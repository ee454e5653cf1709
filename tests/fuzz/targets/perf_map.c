// Whatever a perf map holds, its spans end up in order and apart, and each can be found.
// Covering many at once gives what covering them one by one does.
#include "fuzz.h"
#include "unwind/jit_names.h"

static void compare_ways_to_cover(struct input input)
{
	scoped(vec) spans_t list = { 0 }, singly = { 0 }, at_once = { 0 };
	while (input.size) {
		uint64_t start = take_below(&input, 256);
		spans_cover(&singly, *vec_push(&list, { start, start + take_below(&input, 32), list.count }));
	}
	spans_cover_all(&at_once, list.items, list.count);
	expect(at_once.count == singly.count);
	expect(!singly.count || !memcmp(at_once.items, singly.items, singly.count * sizeof(struct span)));
}

static void run(struct input *input)
{
	compare_ways_to_cover(*input);
	// It is read twice, as a file that grows.
	const uint8_t *rest = input->bytes + input->size / 2;
	size_t half = input->size / 2, rest_size = input->size - half;
	int fd = take_file(&(struct input){ input->bytes, half });
	scoped(jit_names) struct jit_names names = { .file = fdopen(fd, "r") };
	jit_names_refresh(&names);
	expect(pwrite(fd, rest, rest_size, (off_t)half) == (ssize_t)rest_size);
	jit_names_refresh(&names);

	uint64_t covered = 0;
	vec_each (span, &names.spans) {
		expect(covered <= span->start && span->start < span->end);
		expect(jit_names_find(&names, span->start) == span->owner);
		expect(jit_names_find(&names, span->end - 1) == span->owner);
		covered = span->end;
	}
}

const struct fuzz_target perf_map_target = { run, .rounds = 2000 };
