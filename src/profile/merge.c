#include "profile/merge.h"

#include <string.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/text.h"
#include "profile/folder.h"
#include "profile/names.h"
#include "profile/row_writer.h"
#include "profile/shape.h"

// Keeps renumbering far from overflow.
#define LARGEST_ID (INT64_C(1) << 40)

// A row of a table of names, by its key as the merged profile has it.
struct name {
	int64_t id;
	size_t size;
	char key[];
};

// One table of the merged profile.
struct copier {
	const struct table_shape *shape;
	struct copier **targets; // by column: the table whose ids it holds, or NULL
	char *select, *bounds;
	struct row_statement insert, fill_in;
	int64_t last_id;
	struct map names; // by the hash of their keys

	// How the ids of the profile being copied change: names one by one, measurements all by one shift.
	struct map new_ids;
	int64_t lowest, highest, shift;
	bool is_empty;
};

struct merger {
	struct profile *into;
	struct row_writer *writer;
	shapes_t shapes;
	VEC(struct copier) copiers; // one for each shape
	VEC(char) key;
	size_t files;
	strings_t notices;
};

static char *finish_sql(sqlite3_str *builder)
{
	char *sql = estrdup(sqlite3_str_value(builder) ?: "");
	sqlite3_free(sqlite3_str_finish(builder));
	return sql;
}

static char *select_sql(const struct table_shape *shape)
{
	sqlite3_str *sql = sqlite3_str_new(NULL);
	// Without the table's name, SQLite would take a missing column's for a string.
	vec_each (column, &shape->columns)
		sqlite3_str_appendf(sql, "%s t.\"%w\"", column == shape->columns.items ? "SELECT" : ",",
				    column->name);
	sqlite3_str_appendf(sql, " FROM \"%w\" t NOT INDEXED", shape->name);
	return finish_sql(sql);
}

static struct error *prepare_insert(struct profile *into, const struct table_shape *shape, int rows,
				    sqlite3_stmt **insert)
{
	// A failure ends the merge, and OR FAIL spares SQLite the bookkeeping for undoing one.
	sqlite3_str *builder = sqlite3_str_new(NULL);
	sqlite3_str_appendf(builder, "INSERT OR FAIL INTO \"%w\" VALUES ", shape->name);
	for (int row = 0; row < rows; row++) {
		sqlite3_str_appendall(builder, row ? ", (?" : "(?");
		for (size_t i = 1; i < shape->columns.count; i++)
			sqlite3_str_appendall(builder, ", ?");
		sqlite3_str_appendall(builder, ")");
	}
	scoped(mem) char *sql = finish_sql(builder);
	return profile_prepare(into, sql, insert);
}

// Where profiles describe one name differently, the first that says anything wins. "" if there is no need.
static char *fill_in_sql(struct profile *into, const struct table_shape *shape)
{
	sqlite3_str *sql = sqlite3_str_new(NULL);
	for (int i = 0; shape->holds_names && i < (int)shape->columns.count; i++) {
		const struct column_shape *column = &shape->columns.items[i];
		int required = 0;
		sqlite3_table_column_metadata(profile_database(into), "main", shape->name, column->name, NULL,
					      NULL, &required, NULL, NULL);
		if (i == shape->id || column->in_key || required)
			continue;
		if (sqlite3_str_length(sql))
			sqlite3_str_appendall(sql, ",");
		else
			sqlite3_str_appendf(sql, "UPDATE \"%w\" SET", shape->name);
		sqlite3_str_appendf(sql, " \"%w\" = coalesce(\"%w\", ?%d)", column->name, column->name,
				    i + 1);
	}
	if (sqlite3_str_length(sql))
		sqlite3_str_appendf(sql, " WHERE id = ?%d", shape->id + 1);
	return finish_sql(sql);
}

static struct error *init_copier(struct merger *merger, struct copier *copier)
{
	const struct table_shape *shape = copier->shape;
	copier->targets = ecalloc(shape->columns.count, sizeof(void *));
	for (size_t i = 0; i < shape->columns.count; i++)
		vec_each (target, &merger->copiers)
			if (target->shape ==
			    ((int)i == shape->id ? shape : shape->columns.items[i].refers_to))
				copier->targets[i] = target;
	copier->select = select_sql(shape);
	copier->bounds = shape->holds_names || shape->id < 0
				 ? eformat("SELECT 0, 0 FROM \"%s\"", shape->name)
				 : eformat("SELECT id, (SELECT max(id) FROM \"%s\") FROM \"%s\" NOT INDEXED",
					   shape->name, shape->name);
	scoped(mem) char *fill_in = fill_in_sql(merger->into, shape);
	TRY(profile_prepare(merger->into, fill_in, &copier->fill_in.one));
	TRY(prepare_insert(merger->into, shape, 1, &copier->insert.one));
	return prepare_insert(merger->into, shape, ROWS_AT_ONCE, &copier->insert.many);
}

struct error *merger_create(struct profile *into, struct merger **merger)
{
	scoped(merger) struct merger *created = ecalloc(1, sizeof(*created));
	created->into = into;
	TRY(error_wrap(shapes_read(into, &created->shapes), "the schema cannot be merged"));
	vec_each (shape, &created->shapes)
		vec_push(&created->copiers, { .shape = *shape });
	vec_each (copier, &created->copiers)
		TRY(init_copier(created, copier));
	TRY(row_writer_start(into, &created->writer));
	*merger = take(created);
	return NULL;
}

// A reference to no row stays one: it becomes 0.
static int64_t new_id(const struct copier *table, int64_t id)
{
	if (!table->shape->holds_names)
		return id >= table->lowest && id <= table->highest ? id + table->shift : 0;
	const struct map_entry *entry = map_find(&table->new_ids, id);
	return entry ? (int64_t)entry->number : 0;
}

// The column's value as the merged profile will have it. Text and blobs last until the next row.
static struct sql_value read_value(const struct copier *copier, sqlite3_stmt *row, int column)
{
	sqlite3_value *value = sqlite3_column_value(row, column);
	int type = sqlite3_value_type(value);
	if (type == SQLITE_NULL)
		return (struct sql_value){ .type = SQLITE_NULL };
	if (copier->targets[column])
		return sql_integer(new_id(copier->targets[column], sqlite3_value_int64(value)));
	if (type == SQLITE_INTEGER)
		return sql_integer(sqlite3_value_int64(value));
	if (type == SQLITE_FLOAT)
		return sql_real(sqlite3_value_double(value));
	const void *bytes = type == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
	return (struct sql_value){ .type = type, .bytes = bytes ?: "", .size = sqlite3_value_bytes(value) };
}

static void extend_key(struct merger *merger, const void *bytes, size_t size)
{
	vec_reserve(&merger->key, merger->key.count + size);
	memcpy(merger->key.items + merger->key.count, bytes, size);
	merger->key.count += size;
}

// The name with these values' key; its id is 0 if it is new. Unlike in SQL, NULL equals NULL.
static struct name *find_name(struct merger *merger, struct copier *copier, const struct sql_value *values)
{
	merger->key.count = 0;
	for (size_t i = 0; i < copier->shape->columns.count; i++) {
		const struct sql_value *value = &values[i];
		if (!copier->shape->columns.items[i].in_key)
			continue;
		bool has_bytes = value->type == SQLITE_TEXT || value->type == SQLITE_BLOB;
		extend_key(merger, &(char){ (char)value->type }, 1);
		extend_key(merger, has_bytes ? (const void *)&value->size : &value->integer, sizeof(int64_t));
		if (has_bytes)
			extend_key(merger, value->bytes, value->size);
	}
	size_t size = merger->key.count;
	for (uint64_t hash = hash_bytes(merger->key.items, size);; hash++) {
		struct map_entry *entry = map_insert(&copier->names, hash);
		struct name *name = entry->pointer;
		if (!name) {
			entry->pointer = name = ecalloc(1, sizeof(*name) + size);
			name->size = size;
			memcpy(name->key, merger->key.items, size);
		}
		if (name->size == size && !memcmp(name->key, merger->key.items, size))
			return name;
	}
}

static void copy_name(struct merger *merger, struct copier *copier, int64_t old_id, struct sql_value *values)
{
	struct name *name = find_name(merger, copier, values);
	const struct row_statement *statement = name->id ? &copier->fill_in : &copier->insert;
	name->id = name->id ?: ++copier->last_id;
	map_insert(&copier->new_ids, old_id)->number = name->id;
	values[copier->shape->id] = sql_integer(name->id);
	if (statement->one)
		row_writer_add(merger->writer, statement, values);
}

static struct error *copy_rows(struct merger *merger, struct copier *copier, struct profile *from)
{
	const struct table_shape *shape = copier->shape;
	scoped(query) sqlite3_stmt *row = NULL;
	TRY(profile_prepare(from, copier->select, &row));
	scoped(mem) struct sql_value *values = ecalloc(shape->columns.count, sizeof(*values));
	struct error *error = NULL;
	while (profile_next_row(from, row, &error)) {
		for (size_t i = 0; i < shape->columns.count; i++)
			values[i] = read_value(copier, row, (int)i);
		if (shape->holds_names)
			copy_name(merger, copier, sqlite3_column_int64(row, shape->id), values);
		else
			row_writer_add(merger->writer, &copier->insert, values);
	}
	return error;
}

// Puts the profile's rows after those that are there. Done for all tables first, so any row may refer to any.
static struct error *plan_ids(struct copier *copier, struct profile *from)
{
	drop_map(&copier->new_ids);
	scoped(query) sqlite3_stmt *bounds = NULL;
	TRY(profile_has_table(from, copier->shape->name) ? profile_prepare(from, copier->bounds, &bounds)
							 : NULL);
	struct error *error = NULL;
	copier->is_empty = !bounds || !profile_next_row(from, bounds, &error);
	TRY(error);
	copier->lowest = copier->is_empty ? 1 : sqlite3_column_int64(bounds, 0);
	copier->highest = copier->is_empty ? 0 : sqlite3_column_int64(bounds, 1);
	if (copier->shape->holds_names)
		return NULL;
	if (copier->lowest < 0 || copier->highest > LARGEST_ID || copier->lowest > copier->highest + 1)
		return error_new("%s is damaged: table %s has impossible ids", profile_path(from),
				 copier->shape->name);
	copier->shift = copier->last_id + 1 - copier->lowest;
	copier->last_id = copier->highest + copier->shift;
	return NULL;
}

static void add_notice(struct merger *merger, char *message)
{
	vec_each (notice, &merger->notices)
		if (!strcmp(*notice, message)) {
			free(message);
			return;
		}
	vec_push(&merger->notices, message);
}

struct error *merger_copy(struct merger *merger, struct profile *from)
{
	TRY(row_writer_begin(merger->writer, profile_path(from)));
	vec_each (copier, &merger->copiers)
		TRY(plan_ids(copier, from));
	vec_each (copier, &merger->copiers)
		TRY(copier->is_empty ? NULL : copy_rows(merger, copier, from));
	scoped(strings) strings_t tables = profile_table_names(from);
	vec_each (table, &tables)
		if (!shapes_find(&merger->shapes, *table))
			add_notice(merger,
				   eformat("left out table %s, which this tare does not know", *table));
	merger->files++;
	return NULL;
}

static struct error *add_file(struct merger *merger, const char *path)
{
	scoped(profile) struct profile *from = NULL;
	TRY(profile_open_file(path, &from));
	return merger_copy(merger, from);
}

static struct error *add_folder(struct merger *merger, const char *folder)
{
	scoped(strings) strings_t paths = { 0 };
	size_t left_out = 0, files_before = merger->files;
	TRY(folder_list(folder, &paths, &left_out));
	if (left_out)
		add_notice(merger, eformat("left out %zu file%s of earlier jobs in %s", left_out,
					   plural(left_out), folder));
	scoped(error) struct error *unreadable = NULL;
	vec_each (path, &paths) {
		scoped(profile) struct profile *from = NULL;
		struct error *error = profile_open_file(*path, &from);
		if (!error) {
			TRY(merger_copy(merger, from));
			continue;
		}
		add_notice(merger, eformat("left out a file: %s", error_message(error)));
		error_free(unreadable);
		unreadable = error;
	}
	return merger->files > files_before ? NULL : take(unreadable);
}

struct error *merger_add(struct merger *merger, const char *path)
{
	struct stat status;
	size_t known = merger->notices.count;
	TRY(!stat(path, &status) && S_ISDIR(status.st_mode) ? add_folder(merger, path)
							    : add_file(merger, path));
	TRY(merger->notices.count > known ? merger_finish(merger) : NULL);
	for (size_t i = known; i < merger->notices.count; i++)
		profile_add_notice(merger->into, profile_write(merger->into, "SELECT max(id) FROM run"),
				   merger->notices.items[i]);
	return NULL;
}

struct error *merger_finish(struct merger *merger)
{
	return row_writer_wait(merger->writer) ?: profile_commit(merger->into);
}

size_t merger_files(const struct merger *merger)
{
	return merger->files;
}

const strings_t *merger_notices(const struct merger *merger)
{
	return &merger->notices;
}

void drop_merger(struct merger **merger)
{
	if (!*merger)
		return;
	row_writer_stop((*merger)->writer);
	vec_each (copier, &(*merger)->copiers) {
		map_each (entry, &copier->names)
			free(entry->pointer);
		drop_map(&copier->names);
		drop_map(&copier->new_ids);
		sqlite3_finalize(copier->insert.one);
		sqlite3_finalize(copier->insert.many);
		sqlite3_finalize(copier->fill_in.one);
		free(copier->select);
		free(copier->bounds);
		free(copier->targets);
	}
	vec_free(&(*merger)->copiers);
	drop_shapes(&(*merger)->shapes);
	drop_strings(&(*merger)->notices);
	vec_free(&(*merger)->key);
	free(take(*merger));
}
