#include "profile/names.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "profile/rank.h"

int64_t profile_module(struct profile *profile, const char *path, const char *build_id)
{
	return profile_write(profile, "SELECT id FROM module WHERE path = ? AND build_id = ?", path, build_id)
		       ?: profile_write(profile, "INSERT INTO module (path, build_id, name) VALUES (?, ?, ?)",
					path, build_id, base_name(path));
}

int64_t profile_function(struct profile *profile, int64_t module, uint64_t address, const char *name)
{
	uint64_t key[] = { module, address, hash_text(name) };
	struct map_entry *row = map_insert(profile_function_rows(profile), hash_bytes(key, sizeof(key)));
	if (!row->number)
		row->number = profile_write(profile,
					    "INSERT INTO function (module, address, name) VALUES (?, ?, ?)",
					    module, address, name);
	return (int64_t)row->number;
}

char *profile_function_name(struct profile *profile, int64_t function)
{
	scoped(query) sqlite3_stmt *query = NULL;
	error_free(profile_prepare(profile, "SELECT name FROM function WHERE id = ?", &query));
	sqlite3_bind_int64(query, 1, function);
	return estrdup(sqlite3_step(query) == SQLITE_ROW ? (const char *)sqlite3_column_text(query, 0) : "");
}

int64_t profile_counter(struct profile *profile, const char *name, const char *unit, const char *description,
			const char *combine)
{
	return profile_write(
		profile,
		"INSERT INTO counter (name, unit, description, combine) VALUES (?, ?, ?, ?) "
		"ON CONFLICT DO UPDATE SET description = coalesce(excluded.description, description) "
		"RETURNING id",
		name, unit, description, combine);
}

int64_t profile_add_run(struct profile *profile, const char *kind, const char *command)
{
	struct utsname system = { 0 };
	uname(&system);
	struct rank rank = rank_of_self();
	int64_t run =
		profile_write(profile,
			      "INSERT INTO run (kind, command, host, rank, started_at, tare_version) VALUES "
			      "(?, ?, ?, ?, ?, ?)",
			      kind, command, system.nodename, sql_integer_if(rank.launcher, rank.number),
			      clock_seconds(CLOCK_REALTIME), TARE_VERSION);
	if (rank_has_siblings(&rank))
		profile_add_job(profile, run, &rank);
	return run;
}

void profile_note_interruption(struct profile *profile, int64_t run, int signal)
{
	if (signal)
		profile_write(profile, "REPLACE INTO interruption VALUES (?, ?)", run, signal);
}

bool profile_add_notice(struct profile *profile, int64_t run, const char *message)
{
	LOG("profile", "notice: %s", message);
	return profile_write(profile, "INSERT OR IGNORE INTO notice VALUES (?, ?) RETURNING 1", run, message);
}

void profile_tell(struct profile *profile, int64_t run, void (*show)(const char *message), const char *format,
		  va_list arguments)
{
	scoped(mem) char *message = evformat(format, arguments);
	if (profile_add_notice(profile, run, message))
		show(message);
}
