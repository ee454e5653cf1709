#include "report/table.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/suggest.h"
#include "profile/views.h"

void table_add_column(struct table *table, const char *name)
{
	vec_push(&table->columns, { .name = estrdup(name) });
}

void table_add_columns(struct table *table, const char *const *names)
{
	for (; *names; names++)
		table_add_column(table, *names);
}

void table_add_integer(struct table *table, int64_t integer)
{
	vec_push(&table->cells, { .kind = CELL_INTEGER, .integer = integer });
}

void table_add_real(struct table *table, double real)
{
	vec_push(&table->cells, { .kind = isfinite(real) ? CELL_REAL : CELL_NULL, .real = real });
}

void table_add_text(struct table *table, const char *text)
{
	vec_push(&table->cells,
		 { .kind = text ? CELL_TEXT : CELL_NULL, .text = text ? estrdup(text) : NULL });
}

void drop_table(struct table *table)
{
	vec_each (cell, &table->cells)
		if (cell->kind == CELL_TEXT)
			free(cell->text);
	vec_each (column, &table->columns)
		free(column->name);
	vec_free(&table->cells);
	vec_free(&table->columns);
	vec_free(&table->text_columns);
}

int table_find_column(const struct table *table, const char *name)
{
	for (size_t i = 0; i < table->columns.count; i++)
		if (!strcmp(table->columns.items[i].name, name))
			return (int)i;
	return -1;
}

const struct cell *table_cell_named(const struct table *table, size_t row, const char *column)
{
	static const struct cell absent = { .kind = CELL_NULL };
	int index = table_find_column(table, column);
	return index < 0 ? &absent : table_cell(table, row, index);
}

double cell_number(const struct cell *cell)
{
	return cell->kind == CELL_INTEGER ? (double)cell->integer
	       : cell->kind == CELL_REAL  ? cell->real
					  : NAN;
}

static void add_query_row(struct table *table, sqlite3_stmt *query)
{
	for (int i = 0; i < sqlite3_column_count(query); i++) {
		int type = sqlite3_column_type(query, i);
		if (type == SQLITE_INTEGER)
			table_add_integer(table, sqlite3_column_int64(query, i));
		else if (type == SQLITE_FLOAT)
			table_add_real(table, sqlite3_column_double(query, i));
		else
			table_add_text(table, type == SQLITE_TEXT
						      ? (const char *)sqlite3_column_text(query, i)
						      : NULL);
	}
}

struct error *table_from_query(struct profile *profile, const char *sql, struct table *table)
{
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_prepare(profile, sql, &query));
	const char *rest = query ? sql + strlen(sqlite3_sql(query)) : NULL;
	if (!rest || rest[strspn(rest, "; \t\r\n")])
		return error_new("give one query, such as 'SELECT * FROM view_functions'");
	for (int i = 0; i < sqlite3_column_count(query); i++)
		table_add_column(table, sqlite3_column_name(query, i));
	struct error *error = NULL;
	while (profile_next_row(profile, query, &error))
		add_query_row(table, query);
	return error;
}

static struct error *append_order(sqlite3_str *sql, const struct table *shape, const char *sort)
{
	struct suggester near = { .wanted = sort };
	vec_each (column, &shape->columns) {
		if (!strcmp(column->name, sort)) {
			sqlite3_str_appendf(
				sql, " ORDER BY iif(typeof(\"%w\") = 'text', 0, -\"%w\") NULLS LAST, \"%w\"",
				sort, sort, sort);
			return NULL;
		}
		suggester_offer(&near, column->name);
	}
	return error_new("there is no column '%s'%s", sort,
			 near.count ? suggester_text(&near) : "; --format csv shows them all");
}

static void is_kept(sqlite3_context *call, int count, sqlite3_value **arguments)
{
	const struct function_filter *filter = sqlite3_user_data(call);
	const char *name = (const char *)sqlite3_value_text(arguments[0]);
	sqlite3_result_int(call, name && filter->keeps(filter->context, name,
						       (const char *)sqlite3_value_text(arguments[1])));
}

static struct error *append_filter(sqlite3_str *sql, struct profile *profile, const struct table *shape,
				   const struct function_filter *filter)
{
	const char *column = table_find_column(shape, "function") >= 0 ? "function" : "name";
	if (table_find_column(shape, column) < 0)
		return error_new("there are no functions to choose from");
	sqlite3_create_function(profile_database(profile), "is_kept", 2, SQLITE_UTF8, (void *)filter, is_kept,
				NULL, NULL);
	sqlite3_str_appendf(sql, " WHERE is_kept(%s, %s)", column,
			    table_find_column(shape, "module") >= 0 ? "module" : "NULL");
	return NULL;
}

static struct error *append_clauses(sqlite3_str *sql, struct profile *profile,
				    const struct view_request *request)
{
	scoped(table) struct table shape = { 0 };
	if (request->function || request->sort) {
		scoped(mem) char *no_rows = eformat("%s LIMIT 0", sqlite3_str_value(sql));
		TRY(table_from_query(profile, no_rows, &shape));
	}
	struct error *error =
		request->function ? append_filter(sql, profile, &shape, request->function) : NULL;
	if (!error && request->sort)
		error = append_order(sql, &shape, request->sort);
	if (request->top)
		sqlite3_str_appendf(sql, " LIMIT %ld", request->top);
	return error_wrap(error, "view %s", request->view);
}

// The table's columns that an attribute of its view names. The caller frees the vector.
static columns_t columns_named_by(const struct table *table, const struct embedded_file *view,
				  const char *key)
{
	columns_t columns = { 0 };
	scoped(strings) strings_t names = view_attribute_list(view, key);
	vec_each (name, &names) {
		int column = table_find_column(table, *name);
		if (column >= 0)
			vec_push(&columns, column);
	}
	return columns;
}

static void apply_attributes(struct table *table, const struct embedded_file *view)
{
	scoped(vec) columns_t flags = columns_named_by(table, view, "flags"),
			      spare = columns_named_by(table, view, "spare");
	vec_each (column, &flags)
		table->columns.items[*column].is_flag = true;
	for (size_t turn = 0; turn < spare.count; turn++)
		table->columns.items[spare.items[turn]].spare = (int)turn + 1;
	table->text_columns = columns_named_by(table, view, "text");
	table->as_record = !strcmp(view_attribute(view, "layout").text, "record");
}

// Whoever sorts by a column wants to see it.
static void show_first(struct table *table, size_t column)
{
	table->columns.items[column].spare = NEVER_SPARE;
	vec_each (shown, &table->text_columns)
		if (*shown == column)
			return;
	size_t others = table->text_columns.count;
	if (!others)
		return;
	vec_push(&table->text_columns, column);
	memmove(table->text_columns.items + 1, table->text_columns.items, others * sizeof(size_t));
	table->text_columns.items[0] = column;
}

struct error *table_from_view(struct profile *profile, const struct view_request *request,
			      struct table *table)
{
	const struct embedded_file *view = NULL;
	TRY(view_find(request->view, &view));
	sqlite3_str *sql = sqlite3_str_new(NULL);
	sqlite3_str_appendf(sql, "SELECT * FROM %s", view_sql_name(view).text);
	struct error *error = append_clauses(sql, profile, request)
				      ?: table_from_query(profile, sqlite3_str_value(sql), table);
	sqlite3_free(sqlite3_str_finish(sql));
	TRY(error && error_errno(error) == ENOTSUP ? error_wrap(error, "view %s", request->view) : error);
	apply_attributes(table, view);
	if (request->sort)
		show_first(table, table_find_column(table, request->sort));
	return NULL;
}
