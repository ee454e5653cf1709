// A profile with wrong values or bytes gives each reader an error or a result.
#include <math.h>

#include "base/file.h"
#include "fuzz.h"
#include "profile/files.h"
#include "profile/merge.h"
#include "profile/views.h"
#include "report/diff/diff.h"
#include "report/exporter.h"
#include "report/formats.h"
#include "report/overview.h"
#include "report/page/page.h"

#define FROZEN TESTS "/profiles/format-1.tare"

// The frozen profile without its constraints, which a file from elsewhere may not have.
static struct {
	uint8_t *bytes;
	sqlite3_int64 size;
	strings_t updates; // a statement for each column
} loose;

static sqlite3 *open_copy(const void *bytes, sqlite3_int64 size)
{
	sqlite3 *database;
	expect(!sqlite3_open(":memory:", &database));
	expect(!sqlite3_deserialize(database, "main", memcpy(sqlite3_malloc64(size), bytes, size), size, size,
				    SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE));
	return database;
}

static int collect(void *strings, int count, char **values, char **names)
{
	vec_push((strings_t *)strings, estrdup(values[0]));
	return 0;
}

static void loosen(void)
{
	scoped(mem) char *frozen = NULL;
	size_t size;
	expect_success(file_read(FROZEN, SIZE_MAX, &frozen, &size));
	sqlite3 *database = open_copy(frozen, (sqlite3_int64)size);
	scoped(strings) strings_t steps = { 0 };
	sqlite3_exec(
		database,
		"SELECT printf('CREATE TABLE copy AS SELECT * FROM %s; DROP TABLE %s; "
		"ALTER TABLE copy RENAME TO %s', name, name, name) FROM sqlite_schema WHERE type = 'table'",
		collect, &steps, NULL);
	vec_each (step, &steps)
		expect(!sqlite3_exec(database, *step, NULL, NULL, NULL));
	sqlite3_exec(database,
		     "VACUUM; SELECT printf('UPDATE %s SET \"%s\" = ?1 WHERE rowid %% ?2 = ?3 %% ?2', "
		     "t.name, c.name) "
		     "FROM sqlite_schema t, pragma_table_info(t.name) c",
		     collect, &loose.updates, NULL);
	expect(loose.updates.count);
	loose.bytes = sqlite3_serialize(database, "main", &loose.size, 0);
	sqlite3_close(database);
}

static void bind_odd_value(struct input *input, sqlite3_stmt *update)
{
	static const double reals[] = { 0.5, -0.5, 1e-320, 1e19, 1e308, -1e308, INFINITY, -INFINITY };
	uint32_t choice = take_below(input, 8), length = take_below(input, 32);
	length = length < input->size ? length : (uint32_t)input->size;
	if (choice < 4)
		sqlite3_bind_int64(update, 1, (int64_t)take_number(input));
	else if (choice == 4)
		sqlite3_bind_double(update, 1, reals[length % COUNT_OF(reals)]);
	else if (choice == 5)
		sqlite3_bind_text(update, 1, (const char *)input->bytes, (int)length, SQLITE_STATIC);
	else if (choice == 6)
		sqlite3_bind_blob(update, 1, input->bytes, (int)length, SQLITE_STATIC);
}

static int take_damaged_file(struct input *input)
{
	sqlite3 *database = open_copy(loose.bytes, loose.size);
	uint32_t scribbles = take_below(input, 4) == 1 ? take_below(input, 16) : 0;
	for (uint32_t left = 1 << take_below(input, 8); left && input->size; left--) {
		scoped(query) sqlite3_stmt *update = NULL;
		const char *sql = loose.updates.items[take_below(input, loose.updates.count)];
		expect(!sqlite3_prepare_v2(database, sql, -1, &update, NULL));
		sqlite3_bind_int(update, 2, 1 + (int)take_below(input, 8));
		sqlite3_bind_int(update, 3, (int)take_below(input, 8));
		bind_odd_value(input, update);
		expect(sqlite3_step(update) == SQLITE_DONE);
	}
	sqlite3_int64 size;
	uint8_t *bytes = sqlite3_serialize(database, "main", &size, SQLITE_SERIALIZE_NOCOPY);
	while (scribbles--)
		scribble(input, bytes, size);
	int fd = take_file(&(struct input){ bytes, size });
	sqlite3_close(database);
	return fd;
}

static struct error *show_view(struct profile *profile, const char *view, FILE *out)
{
	const struct view_request request = { .view = view };
	scoped(table) struct table table = { 0 };
	TRY(table_from_view(profile, &request, &table));
	static const char *const formats[] = { "text", "csv", "json" };
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		const struct format *format;
		expect_success(format_find(formats[i], &format));
		format->write(&table, out);
	}

	static struct profile *frozen;
	if (!frozen)
		expect_success(profile_open(FROZEN, &frozen));
	scoped(diff) struct diff diff = { 0 };
	TRY(diff_match(frozen, profile, &request, &diff) ?: diff_compare(&diff, NULL));
	diff_write_text(&diff, 0, out);
	return NULL;
}

static struct error *merge_twice(const char *path)
{
	scoped(profile) struct profile *merged = NULL;
	scoped(merger) struct merger *merger = NULL;
	expect_success(profile_create(&merged) ?: merger_create(merged, &merger));
	TRY(merger_add(merger, path));
	TRY(merger_add(merger, path));
	return merger_finish(merger);
}

static struct error *read_one_way(uint32_t way, const char *path, FILE *out)
{
	scoped(profile) struct profile *profile = NULL;
	TRY(profile_open(path, &profile));
	switch (way % 8) {
	case 0:
		return merge_twice(path);
	case 1:
		return page_write(&(struct page_subject){ profile, "fuzz" }, NULL, out);
	case 2:
		return overview_write(profile, 10, out);
	case 3:
	case 4:
		for (const struct exporter *const *exporter = exporters; *exporter; exporter++)
			if ((*exporter)->write)
				error_free((*exporter)->write(profile, out));
			else
				for (const struct weight *weight = weights; weight->name; weight++)
					error_free((*exporter)->write_stacks(profile, weight, out));
		return NULL;
	}
	for (const struct embedded_file *view = view_files; view->name; view++)
		if (view_is_public(view) && (view - view_files) % 8 == way / 8)
			error_free(show_view(profile, view->name, out));
	return NULL;
}

static void run(struct input *input)
{
	if (!loose.bytes)
		loosen();
	uint32_t way = take_below(input, 64);
	scoped(fd) int fd = take_damaged_file(input);
	scoped(mem) char *path = path_of_descriptor(fd);
	scoped(file) FILE *out = fopen("/dev/null", "w");
	error_free(read_one_way(way, path, out));
}

const struct fuzz_target profile_contents_target = { run, .rounds = 12 };
