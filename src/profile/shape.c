#include "profile/shape.h"

#include <string.h>

typedef VEC(strings_t) rows_t;

static void drop_rows(rows_t *rows)
{
	vec_each (row, rows)
		drop_strings(row);
	vec_free(rows);
}

// The rows of a pragma, as text.
static rows_t ask(sqlite3 *database, const char *pragma, const char *subject)
{
	rows_t rows = { 0 };
	scoped(mem) char *sql = eformat("PRAGMA main.%s(\"%s\")", pragma, subject);
	scoped(query) sqlite3_stmt *query = NULL;
	sqlite3_prepare_v2(database, sql, -1, &query, NULL);
	while (sqlite3_step(query) == SQLITE_ROW) {
		strings_t *row = vec_push(&rows, { 0 });
		for (int i = 0; i < sqlite3_column_count(query); i++)
			vec_push(row, estrdup((const char *)sqlite3_column_text(query, i) ?: ""));
	}
	return rows;
}

struct table_shape *shapes_find(const shapes_t *shapes, const char *name)
{
	vec_each (shape, shapes)
		if (!strcmp((*shape)->name, name))
			return *shape;
	return NULL;
}

static struct column_shape *find_column(const struct table_shape *shape, const char *name)
{
	vec_each (column, &shape->columns)
		if (!strcmp(column->name, name))
			return column;
	return NULL;
}

static struct table_shape *read_columns(sqlite3 *database, const char *name)
{
	enum { NAME = 1, TYPE = 2, PRIMARY_KEY = 5 };
	struct table_shape *shape = ecalloc(1, sizeof(*shape));
	*shape = (struct table_shape){ .name = estrdup(name), .id = -1 };
	scoped(rows) rows_t columns = ask(database, "table_info", name);
	vec_each (column, &columns) {
		if (!strcmp(column->items[NAME], "id") && !strcmp(column->items[TYPE], "INTEGER") &&
		    !strcmp(column->items[PRIMARY_KEY], "1"))
			shape->id = (int)shape->columns.count;
		vec_push(&shape->columns, { .name = estrdup(column->items[NAME]) });
	}
	return shape;
}

static struct error *read_references(sqlite3 *database, const shapes_t *shapes, struct table_shape *shape)
{
	enum { TABLE = 2, FROM = 3 };
	scoped(rows) rows_t references = ask(database, "foreign_key_list", shape->name);
	vec_each (reference, &references) {
		struct table_shape *target = shapes_find(shapes, reference->items[TABLE]);
		if (!target || target->id < 0)
			return error_new("%s refers to %s, which has no id", shape->name,
					 reference->items[TABLE]);
		find_column(shape, reference->items[FROM])->refers_to = target;
	}
	return NULL;
}

static bool refers_to_runs(const struct column_shape *column)
{
	return column->refers_to && !column->refers_to->holds_names;
}

// Whatever has a path to `run` holds measurements.
static void classify(const shapes_t *shapes)
{
	vec_each (shape, shapes)
		(*shape)->holds_names = strcmp((*shape)->name, "run") != 0;
	for (size_t round = 0; round < shapes->count; round++)
		vec_each (shape, shapes)
			vec_each (column, &(*shape)->columns)
				(*shape)->holds_names &= !refers_to_runs(column);
}

// A key of names must be the only one; without any, all columns tell names apart. A key of measurements must
// keep runs apart, or two would collide.
static struct error *read_keys(sqlite3 *database, struct table_shape *shape)
{
	enum { INDEX_NAME = 1, IS_UNIQUE = 2, COLUMN_NAME = 2 };
	scoped(rows) rows_t indexes = ask(database, "index_list", shape->name);
	size_t keys = 0;
	vec_each (index, &indexes) {
		if (strcmp(index->items[IS_UNIQUE], "1") != 0)
			continue;
		keys++;
		bool parts_runs = false;
		scoped(rows) rows_t members = ask(database, "index_info", index->items[INDEX_NAME]);
		vec_each (member, &members) {
			struct column_shape *column = find_column(shape, member->items[COLUMN_NAME]);
			column->in_key = shape->holds_names;
			parts_runs |= refers_to_runs(column);
		}
		if (!shape->holds_names && !parts_runs)
			return error_new("%s has a key that does not keep runs apart", shape->name);
	}
	if (shape->holds_names && (shape->id < 0 || keys > 1))
		return error_new("%s has no path to run, so it needs an id and at most one UNIQUE key",
				 shape->name);
	for (int i = 0; shape->holds_names && !keys && i < (int)shape->columns.count; i++)
		shape->columns.items[i].in_key = i != shape->id;
	return NULL;
}

static bool waits_for_later(const shapes_t *shapes, size_t placed, const struct table_shape *shape)
{
	vec_each (column, &shape->columns)
		for (size_t i = placed; i < shapes->count; i++)
			if (column->refers_to == shapes->items[i] && column->refers_to != shape)
				return true;
	return false;
}

static struct error *put_names_first(shapes_t *shapes)
{
	size_t placed = 0;
	for (size_t i = 0; i < shapes->count; i++) {
		struct table_shape *shape = shapes->items[i];
		if (shape->holds_names && !waits_for_later(shapes, placed, shape)) {
			shapes->items[i] = shapes->items[placed];
			shapes->items[placed] = shape;
			i = placed++;
		}
	}
	for (size_t i = placed; i < shapes->count; i++)
		if (shapes->items[i]->holds_names)
			return error_new("%s is in a cycle of tables of names", shapes->items[i]->name);
	return NULL;
}

struct error *shapes_read(struct profile *profile, shapes_t *shapes)
{
	TRY(profile_add_all_tables(profile));
	sqlite3 *database = profile_database(profile);
	scoped(strings) strings_t names = profile_table_names(profile);
	vec_each (name, &names)
		vec_push(shapes, read_columns(database, *name));
	vec_each (shape, shapes)
		TRY(read_references(database, shapes, *shape));
	classify(shapes);
	vec_each (shape, shapes)
		TRY(read_keys(database, *shape));
	return put_names_first(shapes);
}

void drop_shapes(shapes_t *shapes)
{
	vec_each (shape, shapes) {
		vec_each (column, &(*shape)->columns)
			free(column->name);
		vec_free(&(*shape)->columns);
		free((*shape)->name);
		free(*shape);
	}
	vec_free(shapes);
}
