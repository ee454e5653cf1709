#include <ftw.h>
#include <sys/stat.h>

#include "base/file.h"
#include "simulate/model.h"
#include "unit.h"

static void assert_geometry(struct geometry geometry, uint64_t size, unsigned ways, unsigned line)
{
	assert_int_equal(geometry.size, size);
	assert_int_equal(geometry.ways, ways);
	assert_int_equal(geometry.line, line);
}

static void geometries_are_read_as_people_write_them(void **state)
{
	struct geometry geometry;
	assert_succeeds(geometry_parse("32768,8,64", &geometry));
	assert_geometry(geometry, 32768, 8, 64);
	assert_succeeds(geometry_parse("48K, 12, 64", &geometry));
	assert_geometry(geometry, 49152, 12, 64);
	assert_succeeds(geometry_parse("4096,64,64", &geometry));
	assert_int_equal(geometry_sets(geometry), 1);
}

static void an_impossible_geometry_names_its_rule(void **state)
{
	static const char *const cases[][2] = {
		{ "32768,8", "SIZE,WAYS,LINE" },
		{ "32768,8,64,1", "SIZE,WAYS,LINE" },
		{ "big,8,64", "the size" },
		{ "32768,-1,64", "the number of ways" },
		{ "32768,0,64", "ways must be from 1" },
		{ "32768,4294967304,64", "ways must be from 1" },
		{ "32768,8,48", "line size must be a power of two" },
		{ "32768,8,8", "from 16 to 4096" },
		{ "256,8,64", "at least one set" },
		{ "0,8,64", "at least one set" },
		{ "64,1,64", "at least two lines" },
		{ "1024G,8,64", "at most" },
		{ "49152,8,64", "must be a power of two, not 96; try 49152,12,64" },
		{ "32800,8,64", "must be a power of two, not 64.0625; try 32768,8,64" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct geometry geometry;
		assert_fails_with(geometry_parse(cases[i][0], &geometry), cases[i][1]);
	}
}

static void describe(const char *folder, int index, const char *const values[5])
{
	static const char *const names[] = { "level", "type", "size", "ways_of_associativity",
					     "coherency_line_size" };
	scoped(mem) char *cache = eformat("%s/index%d", folder, index);
	assert_int_equal(mkdir(cache, 0700), 0);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		scoped(mem) char *path = eformat("%s/%s", cache, names[i]);
		scoped(mem) char *line = eformat("%s\n", values[i]);
		assert_succeeds(file_replace(path, line, strlen(line)));
	}
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static void the_host_gives_its_deepest_usable_cache(void **state)
{
	char folder[] = "/tmp/tare-caches-XXXXXX";
	assert_non_null(mkdtemp(folder));
	struct geometry geometry;
	assert_false(geometry_of_host(folder, LEVEL_D1, &geometry));
	describe(folder, 0, (const char *[]){ "1", "Data", "48K", "12", "64" });
	describe(folder, 1, (const char *[]){ "1", "Instruction", "32K", "8", "64" });
	describe(folder, 2, (const char *[]){ "2", "Unified", "2048K", "16", "64" });
	describe(folder, 3, (const char *[]){ "3", "Unified", "107520K", "15", "64" });
	describe(folder, 4, (const char *[]){ "4", "Unified", "131072K", "0", "64" });
	assert_true(geometry_of_host(folder, LEVEL_D1, &geometry));
	assert_geometry(geometry, 48 << 10, 12, 64);
	assert_true(geometry_of_host(folder, LEVEL_I1, &geometry));
	assert_geometry(geometry, 32 << 10, 8, 64);
	assert_true(geometry_of_host(folder, LEVEL_LL, &geometry));
	assert_geometry(geometry, 107520 << 10, 15, 64);
	assert_geometry(geometry_round(geometry), 104 << 20, 26, 64);
	nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void slices_take_whole_sets_at_every_level(void **state)
{
	struct model model = { .levels = { { 32768, 8, 64 }, { 32768, 8, 64 }, { 1 << 20, 16, 128 } },
			       .threads = 64 };
	model_complete(&model);
	assert_int_equal(model.slices, MAX_SLICES);
	assert_int_equal(model.slice_shift, 7);
	model.levels[LEVEL_D1] = (struct geometry){ 2048, 8, 64 };
	model_complete(&model);
	assert_int_equal(model.slices, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(geometries_are_read_as_people_write_them),
		cmocka_unit_test(an_impossible_geometry_names_its_rule),
		cmocka_unit_test(the_host_gives_its_deepest_usable_cache),
		cmocka_unit_test(slices_take_whole_sets_at_every_level),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
