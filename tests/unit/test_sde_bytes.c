#include "unit.h"

#include "collect/sde/bytes.h"

#define type_of(type, ...)                                                                                   \
	sde_infer_type((const unsigned char *)(type[]){ __VA_ARGS__ },                                       \
		       sizeof((type[]){ __VA_ARGS__ }) / sizeof(type), sizeof(type))

static void ordinary_numbers_reveal_their_type(void **state)
{
	assert_int_equal(type_of(long long, 0, -3, 4000000000), SDE_LONG_LONG);
	assert_int_equal(type_of(double, 0, -3, 1e-16), SDE_DOUBLE);
	assert_int_equal(type_of(int, 0, -3, 100000000), SDE_INT);
	assert_int_equal(type_of(float, 0, -3, 1e-9f), SDE_FLOAT);
}

static void anything_doubtful_stays_bytes(void **state)
{
	struct pair {
		int iteration, rank;
	};
	assert_int_equal(type_of(struct pair, { 1, 0 }, { 1, 2 }), SDE_OPAQUE);
	assert_int_equal(type_of(long long, 1700000000000000000), SDE_OPAQUE); // a time in nanoseconds
	assert_int_equal(type_of(void *, &state), SDE_OPAQUE);
	assert_int_equal(type_of(short, 1, 2), SDE_OPAQUE);
}

static void keys_read_as_numbers_and_strings_only_if_they_can(void **state)
{
	int64_t number;
	assert_true(sde_bytes_as_integer((const unsigned char *)&(short){ -2 }, 2, &number));
	assert_int_equal(number, -2);
	assert_false(sde_bytes_as_integer((const unsigned char *)"abc", 3, &number));
	assert_string_equal(sde_bytes_as_string((const unsigned char *)"ab\0", 4).text, "ab");
	assert_string_equal(sde_bytes_as_string((const unsigned char *)"a\0b", 4).text, "");
	assert_string_equal(sde_bytes_as_string((const unsigned char *)&(int){ 65 }, 4).text, "");
	assert_string_equal(sde_bytes_as_hex((const unsigned char *)"\1\xfe", 2).text, "01fe");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ordinary_numbers_reveal_their_type),
		cmocka_unit_test(anything_doubtful_stays_bytes),
		cmocka_unit_test(keys_read_as_numbers_and_strings_only_if_they_can),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
