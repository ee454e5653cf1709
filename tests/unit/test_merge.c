// Every table of the schema obeys the rules that merging rests on, and a table that does not is found out.
#include "unit.h"

#include "profile/shape.h"

static struct error *read_with(const char *more_tables)
{
	scoped(profile) struct profile *profile = NULL;
	TRY(profile_create(&profile));
	assert_int_equal(sqlite3_exec(profile_database(profile), more_tables, NULL, NULL, NULL), SQLITE_OK);
	scoped(shapes) shapes_t shapes = { 0 };
	return shapes_read(profile, &shapes);
}

static void every_table_can_be_merged(void **state)
{
	assert_succeeds(read_with(""));
}

static void broken_rules_are_named(void **state)
{
	assert_fails_with(read_with("CREATE TABLE loose (value REAL)"), "loose has no path to run");
	assert_fails_with(read_with("CREATE TABLE two (id INTEGER PRIMARY KEY, a UNIQUE, b UNIQUE)"),
			  "one UNIQUE key");
	assert_fails_with(read_with("CREATE TABLE clash (run REFERENCES run, name TEXT UNIQUE)"),
			  "does not keep runs apart");
	assert_fails_with(read_with("CREATE TABLE odd (notice REFERENCES notice)"), "which has no id");
	assert_fails_with(read_with("CREATE TABLE a (id INTEGER PRIMARY KEY, b UNIQUE REFERENCES b);"
				    "CREATE TABLE b (id INTEGER PRIMARY KEY, a UNIQUE REFERENCES a)"),
			  "cycle");
}

// An id that does not say REFERENCES would keep its old number, and point at another run's row.
static void columns_named_after_tables_refer_to_them(void **state)
{
	scoped(profile) struct profile *profile = NULL;
	assert_succeeds(profile_create(&profile));
	scoped(shapes) shapes_t shapes = { 0 };
	assert_succeeds(shapes_read(profile, &shapes));
	vec_each (shape, &shapes)
		vec_each (column, &(*shape)->columns) {
			const char *type = "";
			sqlite3_table_column_metadata(profile_database(profile), "main", (*shape)->name,
						      column->name, &type, NULL, NULL, NULL, NULL);
			bool looks_like_id =
				shapes_find(&shapes, column->name) || !strcmp(column->name, "parent");
			if (looks_like_id && !strcmp(type, "INTEGER") && !column->refers_to)
				fail_msg("%s.%s does not say REFERENCES", (*shape)->name, column->name);
		}
	assert_true(shapes_find(&shapes, "function")->holds_names);
	assert_false(shapes_find(&shapes, "thread")->holds_names);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_table_can_be_merged),
		cmocka_unit_test(broken_rules_are_named),
		cmocka_unit_test(columns_named_after_tables_refer_to_them),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
