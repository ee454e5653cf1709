#include "profile/profile.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/scope.h"
#include "base/text.h"
#include "profile/arg_max.h"
#include "profile/histogram.h"
#include "profile/profile_file.h"
#include "profile/sample_bounds.h"
#include "profile/schema.h"
#include "profile/views.h"

struct profile {
	sqlite3 *database;
	char *path;
	struct profile_file file; // if it is being read
	struct map statements;    // by the address of their SQL
	struct map functions;
	struct map defined;                         // by the hash of their names: tables and views
	struct map withheld, dispensed;             // by the hash of a table's name: the reason
	struct map filled;                          // by the hash of their names: views that are kept
	VEC(const struct embedded_file *) unfilled; // those that the statement being prepared reads
	const char *refusal, *gap;                  // the last of each that was met
	struct error *write_error;
	bool is_being_written;
};

// Counting its memory makes every allocation of SQLite's take one lock.
__attribute__((constructor)) static void configure_library(void)
{
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

static struct error *database_error(struct profile *profile)
{
	return sqlite3_errcode(profile->database) == SQLITE_AUTH
		       ? error_explained(ENOTSUP, "%s", profile->refusal)
		       : profile_file_error(profile->database, profile->path);
}

static struct error *execute(struct profile *profile, const char *sql)
{
	return sqlite3_exec(profile->database, sql, NULL, NULL, NULL) ? database_error(profile) : NULL;
}

static int authorize(void *context, int action, const char *table, const char *column, const char *database,
		     const char *view);

static void configure(struct profile *profile)
{
	sqlite3 *database = profile->database;
	sqlite3_set_authorizer(database, authorize, profile);
	sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_drop_modules(database, (const char *[]){ "json_each", NULL });
	histogram_register(database);
	arg_max_register(database);
	sample_bounds_register(database);
}

static struct error *connect_to_memory(struct profile *profile, unsigned flags)
{
	if (sqlite3_open_v2(":memory:", &profile->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
			    NULL) ||
	    sqlite3_deserialize(profile->database, "main", profile->file.bytes, (int64_t)profile->file.size,
				(int64_t)profile->file.size, flags))
		return database_error(profile);
	configure(profile);
	return NULL;
}

// The SQL that gives a name its meaning, the first time that it is asked for; else NULL. Views belong to the
// reader, not the file, so that a correction to one reaches old profiles too. So do the empty tables that
// stand in for those it lacks.
static char *definition(struct profile *profile, const char *name)
{
	if (map_insert(&profile->defined, hash_text(name))->number++)
		return NULL;
	const struct embedded_file *view = view_by_sql_name(name);
	struct view_text kept = view ? view_attribute(view, "kept") : (struct view_text){ 0 };
	if (*kept.text)
		return eformat("CREATE TEMP TABLE IF NOT EXISTS \"%s\" (%s)", name, kept.text);
	if (view)
		return eformat("CREATE TEMP VIEW IF NOT EXISTS \"%s\" AS\n%s", name, view->text);
	scoped(mem) char *table = schema_declaration(name);
	return table ? eformat("CREATE %s TABLE IF NOT EXISTS %s", profile->file.bytes ? "TEMP" : "", table)
		     : NULL;
}

static struct error *define(struct profile *profile, const char *name)
{
	scoped(mem) char *sql = definition(profile, name);
	return sql ? error_wrap(execute(profile, sql), "define %s", name) : NULL;
}

static struct error *start_writing(struct profile *profile, int page_size)
{
	scoped(mem) char *setup =
		eformat("PRAGMA page_size = %d; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"
			"PRAGMA application_id = %d; PRAGMA user_version = %d",
			page_size, PROFILE_APPLICATION_ID, PROFILE_FORMAT);
	TRY(execute(profile, setup));
	TRY(define(profile, "run"));
	profile->is_being_written = true;
	return NULL;
}

struct error *profile_create(struct profile **profile)
{
	scoped(profile) struct profile *created = ecalloc(1, sizeof(*created));
	created->path = estrdup("the profile");
	TRY(connect_to_memory(created, SQLITE_DESERIALIZE_RESIZEABLE | SQLITE_DESERIALIZE_FREEONCLOSE));
	sqlite3_file_control(created->database, "main", SQLITE_FCNTL_SIZE_LIMIT, &(int64_t){ INT64_MAX });
	TRY(start_writing(created, 1024));
	*profile = take(created);
	return NULL;
}

struct error *profile_create_on_disk(const char *path, struct profile **profile)
{
	scoped(profile) struct profile *created = ecalloc(1, sizeof(*created));
	created->path = estrdup(*path ? path : "the temporary file (see TMPDIR)");
	// SQLite gives names such as ":memory:" and "file:x" a meaning of their own.
	scoped(mem) char *plain = eformat("%s%s", *path && *path != '/' ? "./" : "", path);
	// Nobody else has the file, and a shared file system may have no locks.
	if (sqlite3_open_v2(plain, &created->database,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, "unix-none"))
		return database_error(created);
	configure(created);
	TRY(start_writing(created, 4096));
	TRY(execute(created, "PRAGMA cache_size = -16384")); // KiB
	*profile = take(created);
	return NULL;
}

struct error *profile_commit(struct profile *profile)
{
	TRY(execute(profile, "COMMIT; BEGIN"));
	return take(profile->write_error);
}

void profile_end_writing(struct profile *profile, const char *path)
{
	free(profile->path);
	profile->path = estrdup(path);
	profile->is_being_written = false;
}

static strings_t first_column(struct profile *profile, const char *sql)
{
	strings_t texts = { 0 };
	scoped(query) sqlite3_stmt *query = NULL;
	sqlite3_prepare_v2(profile->database, sql, -1, &query, NULL);
	while (sqlite3_step(query) == SQLITE_ROW)
		vec_push(&texts, estrdup((const char *)sqlite3_column_text(query, 0) ?: ""));
	return texts;
}

// The file's own views, and its tables that are named like views, must not be taken for tare's.
static struct error *hide_impostors(struct profile *profile)
{
	scoped(strings) strings_t names =
		first_column(profile, "SELECT name FROM main.sqlite_schema WHERE type = 'view' OR name LIKE "
				      "'view%' OR name GLOB '_*'");
	vec_each (name, &names)
		TRY(define(profile, *name));
	return NULL;
}

struct error *profile_open_file(const char *path, struct profile **profile)
{
	scoped(profile) struct profile *opened = ecalloc(1, sizeof(*opened));
	opened->path = estrdup(path);
	TRY(profile_file_map(path, &opened->file));
	TRY(connect_to_memory(opened, SQLITE_DESERIALIZE_READONLY));
	TRY(execute(opened, "SELECT count(*) FROM main.run"));
	TRY(hide_impostors(opened));
	*profile = take(opened);
	return NULL;
}

struct error *profile_allow_changes(struct profile *profile)
{
	if (!profile->file.bytes)
		return NULL;
	sqlite3_int64 size = 0;
	void *copy = sqlite3_serialize(profile->database, "main", &size, 0);
	if (!copy || sqlite3_deserialize(profile->database, "main", copy, size, size,
					 SQLITE_DESERIALIZE_RESIZEABLE | SQLITE_DESERIALIZE_FREEONCLOSE))
		return error_os(ENOMEM, "read %s", profile->path);
	sqlite3_file_control(profile->database, "main", SQLITE_FCNTL_SIZE_LIMIT, &(int64_t){ INT64_MAX });
	madvise(profile->file.bytes, profile->file.size, MADV_DONTNEED);
	return NULL;
}

struct error *profile_save_file(struct profile *profile, const char *path, mode_t widest)
{
	TRY(execute(profile, "COMMIT; BEGIN"));
	sqlite3_int64 size;
	const void *bytes = sqlite3_serialize(profile->database, "main", &size, SQLITE_SERIALIZE_NOCOPY);
	void *copy = bytes ? NULL : sqlite3_serialize(profile->database, "main", &size, 0); // It is on disk.
	struct error *error = bytes || copy ? file_replace_within(path, widest, bytes ?: copy, size)
					    : error_os(ENOMEM, "write %s", path);
	sqlite3_free(copy);
	TRY(error);
	return take(profile->write_error);
}

void profile_close(struct profile *profile)
{
	if (!profile)
		return;
	map_each (entry, &profile->statements)
		sqlite3_finalize(entry->pointer);
	drop_map(&profile->statements);
	drop_map(&profile->functions);
	drop_map(&profile->defined);
	drop_map(&profile->filled);
	vec_free(&profile->unfilled);
	drop_map(&profile->withheld);
	drop_map(&profile->dispensed);
	sqlite3_close_v2(profile->database);
	drop_profile_file(&profile->file);
	error_free(profile->write_error);
	free(profile->path);
	free(profile);
}

sqlite3 *profile_database(struct profile *profile)
{
	return profile->database;
}

const char *profile_path(const struct profile *profile)
{
	return profile->path;
}

bool profile_is_being_written(const struct profile *profile)
{
	return profile->is_being_written;
}

static int authorize(void *context, int action, const char *table, const char *column, const char *database,
		     const char *view)
{
	struct profile *profile = context;
	if (action != SQLITE_READ)
		return SQLITE_OK;
	const struct embedded_file *block = *table == '_' && !map_find(&profile->filled, hash_text(table))
						    ? view_by_sql_name(table)
						    : NULL;
	if (block && !*view_attribute(block, "kept").text)
		map_insert(&profile->filled, hash_text(table));
	else if (block)
		vec_push(&profile->unfilled, block);
	const char *refusal = map_pointer(&profile->withheld, hash_text(table));
	profile->refusal = refusal ?: profile->refusal;
	profile->gap = map_pointer(&profile->dispensed, hash_text(table)) ?: profile->gap;
	return refusal ? SQLITE_DENY : SQLITE_OK;
}

void profile_withhold(struct profile *profile, const char *table, const char *reason, bool is_dispensable)
{
	map_insert(is_dispensable ? &profile->dispensed : &profile->withheld, hash_text(table))->pointer =
		(void *)reason;
}

const char *profile_gap(const struct profile *profile)
{
	return profile->gap;
}

struct map *profile_function_rows(struct profile *profile)
{
	return &profile->functions;
}

strings_t profile_table_names(struct profile *profile)
{
	return first_column(
		profile,
		"SELECT name FROM main.sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'");
}

bool profile_has_table(struct profile *profile, const char *name)
{
	return !sqlite3_table_column_metadata(profile->database, "main", name, NULL, NULL, NULL, NULL, NULL,
					      NULL);
}

struct error *profile_add_all_tables(struct profile *profile)
{
	scoped(strings) strings_t names = schema_table_names();
	vec_each (name, &names)
		TRY(profile_has_table(profile, *name) ? NULL : define(profile, *name));
	return NULL;
}

// Defining all tables and views takes longer than many programs run, so each waits until SQLite misses it.
static int compile(struct profile *profile, const char *sql, sqlite3_stmt **statement)
{
	static const char complaint[] = "no such table: ";
	for (;;) {
		int status = sqlite3_prepare_v2(profile->database, sql, -1, statement, NULL);
		const char *message = sqlite3_errmsg(profile->database);
		scoped(mem) char *missing = status && starts_with(message, complaint)
						    ? definition(profile, message + strlen(complaint))
						    : NULL;
		if (!missing || sqlite3_exec(profile->database, missing, NULL, NULL, NULL))
			return status;
	}
}

static int prepare(struct profile *profile, const char *sql, sqlite3_stmt **statement);

static int fill(struct profile *profile, const struct embedded_file *view)
{
	if (map_find(&profile->filled, hash_text(view->name)))
		return SQLITE_OK;
	scoped(mem) char *sql = eformat("INSERT INTO temp.\"%s\"\n%s", view->name, view->text);
	scoped(query) sqlite3_stmt *insert = NULL;
	int status = prepare(profile, sql, &insert) ?: sqlite3_step(insert);
	if (status != SQLITE_DONE)
		return status;
	map_insert(&profile->filled, hash_text(view->name));
	return SQLITE_OK;
}

static int prepare(struct profile *profile, const char *sql, sqlite3_stmt **statement)
{
	profile->unfilled.count = 0;
	int status = compile(profile, sql, statement);
	scoped(vec) __auto_type unfilled = profile->unfilled;
	profile->unfilled = (__typeof__(unfilled)){ 0 };
	vec_each (view, &unfilled)
		status = status ?: fill(profile, *view);
	if (status && *statement)
		sqlite3_finalize(take(*statement));
	return status;
}

struct error *profile_prepare(struct profile *profile, const char *sql, sqlite3_stmt **query)
{
	return prepare(profile, sql, query) ? database_error(profile) : NULL;
}

// SQLite ends the running queries when a view is defined.
struct error *profile_query(struct profile *profile, const char *sql, sqlite3_stmt **query)
{
	TRY(profile_add_all_tables(profile));
	for (const struct embedded_file *view = view_files; view->name; view++)
		TRY(define(profile, view_sql_name(view).text));
	return profile_prepare(profile, sql, query);
}

bool profile_next_row(struct profile *profile, sqlite3_stmt *query, struct error **error)
{
	int status = sqlite3_step(query);
	*error = status == SQLITE_ROW || status == SQLITE_DONE ? NULL : database_error(profile);
	return status == SQLITE_ROW;
}

struct error *profile_change(struct profile *profile, const char *sql)
{
	scoped(query) sqlite3_stmt *statement = NULL;
	struct error *error = profile_prepare(profile, sql, &statement);
	if (!error)
		profile_next_row(profile, statement, &error);
	return error;
}

int profile_bind(sqlite3_stmt *statement, int index, const struct sql_value *value)
{
	switch (value->type) {
	case SQLITE_INTEGER:
		return sqlite3_bind_int64(statement, index, value->integer);
	case SQLITE_FLOAT:
		return sqlite3_bind_double(statement, index, value->real);
	case SQLITE_TEXT:
		return sqlite3_bind_text(statement, index, value->bytes, (int)value->size ?: -1,
					 SQLITE_STATIC);
	case SQLITE_BLOB:
		return sqlite3_bind_blob64(statement, index, value->bytes, value->size, SQLITE_STATIC);
	default:
		return sqlite3_bind_null(statement, index);
	}
}

int64_t profile_write_values(struct profile *profile, const char *sql, const struct sql_value *values)
{
	struct map_entry *cached = map_insert(&profile->statements, (uintptr_t)sql);
	sqlite3_stmt *statement = cached->pointer;
	int status = statement ? SQLITE_OK : prepare(profile, sql, &statement);
	cached->pointer = statement;
	for (int i = 0; !status && values[i].type; i++)
		status = profile_bind(statement, i + 1, &values[i]);
	if (!status)
		status = sqlite3_step(statement);
	int64_t result = 0;
	if (status == SQLITE_ROW)
		result = sqlite3_column_int64(statement, 0);
	else if (status == SQLITE_DONE && !sqlite3_column_count(statement))
		result = sqlite3_last_insert_rowid(profile->database);
	else if (status != SQLITE_DONE && !profile->write_error)
		profile->write_error = error_wrap(database_error(profile), "%.40s", sql);
	sqlite3_reset(statement);
	return result;
}
