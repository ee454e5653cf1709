// fuzz TARGET [FILE...]: runs the target on the files, or else on inputs that are the same every time.
#include <glob.h>

#include "base/file.h"
#include "base/random.h"
#include "base/vec.h"
#include "fuzz.h"

enum { LONGEST_NOISE = 2048, LONGEST_SPLICE = 40, MOST_EDITS = 16 };

typedef VEC(uint8_t) bytes_t;

static bytes_t read_whole(const char *path)
{
	char *data;
	size_t size;
	expect_success(file_read(path, SIZE_MAX, &data, &size));
	return (bytes_t){ (uint8_t *)data, size, size };
}

static bytes_t noise(uint64_t *random)
{
	bytes_t bytes = { 0 };
	for (size_t left = 1 + random_next(random) % LONGEST_NOISE; left; left--)
		vec_push(&bytes, random_next(random));
	return bytes;
}

// Here and there it changes a byte, or jumps, which drops or repeats a stretch.
static bytes_t mutation_of(const char *path, uint64_t *random)
{
	scoped(vec) bytes_t seed = read_whole(path);
	bytes_t bytes = { 0 };
	size_t rarity = 2 * LONGEST_SPLICE + seed.count / (1 + random_next(random) % MOST_EDITS);
	for (size_t at = 0; at < seed.count; at++) {
		uint64_t edit = random_next(random) % rarity, value = random_next(random);
		vec_push(&bytes, edit == 0 ? value : seed.items[edit == 1 ? value % seed.count : at]);
		if (edit == 2)
			at += value % (2 * LONGEST_SPLICE) - LONGEST_SPLICE;
	}
	return bytes;
}

static void run_on(const struct fuzz_target *target, bytes_t bytes)
{
	target->run(&(struct input){ bytes.items, bytes.count });
	vec_free(&bytes);
}

int main(int argc, char **argv)
{
	const struct fuzz_target *target = fuzz_target_named(argv[1]);
	for (int i = 2; i < argc; i++)
		run_on(target, read_whole(argv[i]));
	if (argc > 2)
		return 0;

	glob_t seeds = { 0 };
	scoped(mem) char *pattern = eformat(TESTS "/fuzz/seeds/%s/*", argv[1]);
	size_t seed_count = glob(pattern, 0, NULL, &seeds) ? 0 : seeds.gl_pathc;
	for (size_t i = 0; i < seed_count; i++)
		run_on(target, read_whole(seeds.gl_pathv[i]));
	uint64_t random = 1;
	for (unsigned round = 0; round < target->rounds; round++)
		run_on(target, seed_count ? mutation_of(seeds.gl_pathv[round % seed_count], &random)
					  : noise(&random));
	globfree(&seeds);
	return 0;
}
