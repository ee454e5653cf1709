#include "profile/repeats.h"

#include <string.h>

#include "profile/shape.h"

// An SQL condition that holds for a table's rows if they belong to the runs in a list.
static void write_membership(const struct table_shape *shape, const char *runs, FILE *out)
{
	if (shape->holds_names || !strcmp(shape->name, "run")) {
		fprintf(out, shape->holds_names ? "1" : "id IN (%s)", runs);
		return;
	}
	fputs("0", out);
	vec_each (column, &shape->columns) {
		const struct table_shape *owner = column->refers_to;
		if (!owner || owner->holds_names || owner == shape)
			continue;
		fprintf(out, " OR \"%s\" IN (SELECT id FROM %s WHERE ", column->name, owner->name);
		write_membership(owner, runs, out);
		fputs(")", out);
		if (!strcmp(owner->name, "run"))
			break;
	}
}

static char *select_rows(const struct table_shape *shape, const char *runs)
{
	char *sql = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&sql, &size);
	vec_each (column, &shape->columns)
		fprintf(out, "%s \"%s\"", column == shape->columns.items ? "SELECT" : ",", column->name);
	fprintf(out, " FROM %s WHERE ", shape->name);
	write_membership(shape, runs, out);
	fclose(out);
	return sql;
}

static struct error *copy_rows(struct profile *from, struct profile *to, const struct table_shape *shape,
			       const char *runs)
{
	scoped(mem) char *reading = select_rows(shape, runs), *marks = ecalloc(shape->columns.count, 2);
	for (size_t i = 0; i < 2 * shape->columns.count - 1; i++)
		marks[i] = i % 2 ? ',' : '?';
	scoped(mem) char *writing = eformat("INSERT INTO %s VALUES (%s)", shape->name, marks);
	scoped(query) sqlite3_stmt *row = NULL, *insert = NULL;
	TRY(profile_prepare(from, reading, &row));
	TRY(profile_prepare(to, writing, &insert));
	struct error *error = NULL;
	while (!error && profile_next_row(from, row, &error)) {
		for (int i = 0; i < (int)shape->columns.count; i++)
			sqlite3_bind_value(insert, i + 1, sqlite3_column_value(row, i));
		profile_next_row(to, insert, &error);
		sqlite3_reset(insert);
	}
	return error;
}

static struct error *add_repeat(struct profile *profile, const char *runs, repeats_t *repeats)
{
	struct profile **repeat = vec_push(repeats, NULL);
	scoped(shapes) shapes_t shapes = { 0 };
	TRY(profile_create(repeat));
	TRY(shapes_read(*repeat, &shapes));
	vec_each (shape, &shapes)
		if (profile_has_table(profile, (*shape)->name))
			TRY(copy_rows(profile, *repeat, *shape, runs));
	return NULL;
}

struct error *repeats_split(struct profile *profile, repeats_t *repeats)
{
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(profile,
			  "SELECT group_concat(CAST(run AS INTEGER)) FROM _repeats "
			  "WHERE (SELECT count(*) > 1 AND count(DISTINCT kind || ' ' || command) = 1 "
			  "       FROM _repeats WHERE run = repeat) GROUP BY repeat",
			  &query));
	struct error *error = NULL;
	while (!error && profile_next_row(profile, query, &error))
		error = add_repeat(profile, (const char *)sqlite3_column_text(query, 0) ?: "", repeats);
	return error_wrap(error, "take the runs of %s apart", profile_path(profile));
}

void drop_repeats(repeats_t *repeats)
{
	vec_each (repeat, repeats)
		profile_close(*repeat);
	vec_free(repeats);
}
