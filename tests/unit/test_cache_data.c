// The data analysis's structures against the plainest ones that do the same.
#include <string.h>

#include "base/random.h"
#include "simulate/data/address_map.h"
#include "simulate/data/recency.h"
#include "simulate/marks.h"
#include "unit.h"

static void copies_of_a_map_are_painted_apart(void **state)
{
	enum { BYTES = 1 << 15, COPIES = 3 };
	static uint32_t plain[COPIES][BYTES];
	const uint64_t base = (1ULL << 36) - BYTES / 2;
	struct address_nodes nodes = { 0 };
	address_map_t maps[COPIES] = { 0 };
	uint64_t random = 1;
	for (uint32_t number = 1; number < 600; number++) {
		unsigned one = random_next(&random) % COPIES, other = (one + 1) % COPIES;
		uint64_t start = random_next(&random) % BYTES & -(1ULL << random_next(&random) % 13);
		uint64_t size = (random_next(&random) % (BYTES - start) >> random_next(&random) % 14) + 1;
		address_map_paint(&nodes, &maps[one], base + start, size, number);
		for (uint64_t i = start; i < start + size; i++)
			plain[one][i] = number;
		if (number % 20 == 0) {
			address_map_free(&nodes, maps[other]);
			maps[other] = address_map_copy(&nodes, maps[one]);
			memcpy(plain[other], plain[one], sizeof(plain[one]));
		}
		for (uint64_t i = 0; number % 20 == 19 && i < COPIES * BYTES; i++)
			assert_int_equal(address_map_at(&nodes, maps[i / BYTES], base + i % BYTES),
					 plain[i / BYTES][i % BYTES]);
	}
	assert_int_equal(address_map_at(&nodes, maps[0], base - 1), 0);
	vec_free(&nodes.words);
}

static void tiers_are_those_of_the_distance_in_a_stack(void **state)
{
	enum { LINES = 3000 };
	const struct recency shapes[] = { { 1, 1 }, { 512, 1 }, { 16, 8 }, { 1, 4 } };
	for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
		scoped(recency) struct recency recency = shapes[shape];
		uint64_t stack[LINES], random = shape;
		size_t count = 0;
		for (int i = 0; i < 30000; i++) {
			uint64_t line = random_next(&random) % LINES >> random_next(&random) % 10;
			size_t depth = 0;
			while (depth < count && stack[depth] != line)
				depth++;
			unsigned tier = 0;
			while (tier < recency.tiers &&
			       (depth == count || depth >= recency.first_size << tier))
				tier++;
			assert_int_equal(recency_touch(&recency, line), tier);
			count += depth == count;
			memmove(stack + 1, stack, depth * sizeof(*stack));
			*stack = line;
		}
	}
}

static void only_stars_and_question_marks_are_special(void **state)
{
	assert_true(marks_pattern_matches("*::wrapper::*", "a::wrapper::wrapper::b"));
	assert_true(marks_pattern_matches("sort<[u8]>?", "sort<[u8]>x"));
	assert_true(marks_pattern_matches("a**", "a"));
	assert_false(marks_pattern_matches("[ab]", "a"));
	assert_false(marks_pattern_matches("*solve", "solver"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(copies_of_a_map_are_painted_apart),
		cmocka_unit_test(tiers_are_those_of_the_distance_in_a_stack),
		cmocka_unit_test(only_stars_and_question_marks_are_special),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
