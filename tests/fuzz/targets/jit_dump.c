// Whatever a jitdump file holds, and wherever it is cut while it grows, its code ends up in order and apart.
#include "fuzz.h"
#include "unwind/jit_names.h"

static void run(struct input *input)
{
	scoped(vec) VEC(uint64_t) words = { 0 };
	vec_push(&words, 0x14a695444); // the magic number and the version
	vec_push(&words, take_below(input, 8) ? 16 : take_number(input));
	while (input->size) {
		uint64_t count = 1 + take_below(input, 12),
			 size = take_below(input, 16) ? 8 + 8 * count : take_number(input);
		vec_push(&words, take_below(input, 4) | size << 32);
		while (count--)
			vec_push(&words, take_number(input));
	}
	size_t half = 4 * words.count;
	int fd = take_file(&(struct input){ (const uint8_t *)words.items, half });
	scoped(jit_names) struct jit_names names = { .pid = -1, .dump.file = fdopen(fd, "r") };
	jit_names_refresh(&names);
	expect(pwrite(fd, (const char *)words.items + half, half, (off_t)half) == (ssize_t)half);
	jit_names_refresh(&names);
	uint64_t covered = 0;
	vec_each (span, &names.spans) {
		expect(covered <= span->start && span->start < span->end && span->owner);
		covered = span->end;
	}
}

const struct fuzz_target jit_dump_target = { run, .rounds = 2000 };
