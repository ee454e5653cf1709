// profile.h: one SQLite database of measurements, whose tables are in schema/.
//
// It has only the tables that were used; any other reads as empty. A profile being written lives in memory,
// and saving it replaces the file in one step. So a reader needs no lock, and neither a crash nor a full
// disk can damage what was saved before. A profile being read is untrusted: its own views and triggers never
// run.
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/map.h"
#include "base/vec.h"

struct profile;

struct error *profile_create(struct profile **profile);
// For a profile too large for memory. It is written to the new file `path` as it grows, and is whole after
// profile_commit(). With "" the file is a temporary one without a name.
struct error *profile_create_on_disk(const char *path, struct profile **profile);
struct error *profile_commit(struct profile *profile);
// From here on it counts as one that was opened from `path`.
void profile_end_writing(struct profile *profile, const char *path);
// Read-only, and never a folder: see files.h.
struct error *profile_open_file(const char *path, struct profile **profile);
// Of one that was opened, in memory only.
struct error *profile_allow_changes(struct profile *profile);
// The file allows no more than `widest`. Also reports the first profile_write() that failed.
struct error *profile_save_file(struct profile *profile, const char *path, mode_t widest);
void profile_close(struct profile *profile);

static inline void drop_profile(struct profile **profile)
{
	profile_close(*profile);
}

sqlite3 *profile_database(struct profile *profile);
// As error messages name it.
const char *profile_path(const struct profile *profile);
// False for a profile that was opened.
bool profile_is_being_written(const struct profile *profile);
// The tables that it really has. Release them with drop_strings().
strings_t profile_table_names(struct profile *profile);
bool profile_has_table(struct profile *profile, const char *name);
struct error *profile_add_all_tables(struct profile *profile);
// The table has lost rows that a query might need. One that reads it fails with the reason and ENOTSUP,
// unless the table `is_dispensable`.
void profile_withhold(struct profile *profile, const char *table, const char *reason, bool is_dispensable);
// The reason for the last dispensable one that a query has read, or NULL.
const char *profile_gap(const struct profile *profile);
// For names.c. An index in the file would be larger than the table.
struct map *profile_function_rows(struct profile *profile);

// Prepares a query over the tables and the views. Others may be prepared between its rows.
struct error *profile_query(struct profile *profile, const char *sql, sqlite3_stmt **query);
// The same, some 10 ms sooner the first time. But between its rows, only the tables of a profile that is
// being written may be used.
struct error *profile_prepare(struct profile *profile, const char *sql, sqlite3_stmt **query);
// Runs one statement that gives no rows.
struct error *profile_change(struct profile *profile, const char *sql);
// Steps to the next row. At the end gives false, with `*error` set if the profile could not be read.
bool profile_next_row(struct profile *profile, sqlite3_stmt *query, struct error **error);

static inline void drop_query(sqlite3_stmt **query)
{
	sqlite3_finalize(*query);
}

// A statement's argument. C numbers and strings convert by themselves; NAN and a null pointer are SQL's NULL.
struct sql_value {
	int type;
	union {
		int64_t integer;
		double real;
		const void *bytes;
	};
	size_t size; // 0 for text that ends with a NUL
};

static inline struct sql_value sql_integer(int64_t integer)
{
	return (struct sql_value){ .type = SQLITE_INTEGER, .integer = integer };
}

static inline struct sql_value sql_real(double real)
{
	return (struct sql_value){ .type = SQLITE_FLOAT, .real = real };
}

static inline struct sql_value sql_text(const char *text)
{
	return (struct sql_value){ .type = SQLITE_TEXT, .bytes = text };
}

static inline struct sql_value sql_blob(const void *bytes, size_t size)
{
	return (struct sql_value){ .type = SQLITE_BLOB, .bytes = bytes, .size = size };
}

static inline struct sql_value sql_integer_if(bool known, int64_t integer)
{
	return known ? sql_integer(integer) : (struct sql_value){ .type = SQLITE_NULL };
}

// A reference to a row; 0 is NULL.
static inline struct sql_value sql_id(int64_t id)
{
	return sql_integer_if(id != 0, id);
}

static inline struct sql_value sql_same(struct sql_value value)
{
	return value;
}

// Gives SQLite's status. The value's bytes must last until the statement has run.
int profile_bind(sqlite3_stmt *statement, int index, const struct sql_value *value);

// Runs one statement with one argument for each `?`. Gives the value that it returns (SELECT, RETURNING; 0
// for no row), or else the last row id inserted. `sql` must be a literal: it is compiled once, by its
// address.
#define profile_write(profile, sql, ...)                                                                     \
	profile_write_values(profile, sql, (struct sql_value[]){ SQL_VALUES(__VA_ARGS__){ 0 } })

// `values` ends with a zeroed one.
int64_t profile_write_values(struct profile *profile, const char *sql, const struct sql_value *values);

// clang-format off
#define SQL_VALUE(x) _Generic((x), struct sql_value: sql_same, double: sql_real, float: sql_real, \
			      char *: sql_text, const char *: sql_text, void *: sql_text, default: sql_integer)(x)
// Applies SQL_VALUE to as many as 32 arguments: each rescan of the list converts one more.
#define SQL_VALUES(...) __VA_OPT__(SQL_RESCAN(SQL_RESCAN(SQL_FIRST(__VA_ARGS__))))
#define SQL_FIRST(x, ...) SQL_VALUE(x), __VA_OPT__(SQL_LATER SQL_PARENTHESES (__VA_ARGS__))
#define SQL_LATER() SQL_FIRST
#define SQL_PARENTHESES ()
#define SQL_RESCAN(...) SQL_RESCAN4(SQL_RESCAN4(SQL_RESCAN4(SQL_RESCAN4(__VA_ARGS__))))
#define SQL_RESCAN4(...) SQL_RESCAN1(SQL_RESCAN1(SQL_RESCAN1(__VA_ARGS__)))
#define SQL_RESCAN1(...) __VA_ARGS__
// clang-format on
