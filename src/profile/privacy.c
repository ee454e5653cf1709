#include "profile/privacy.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/scope.h"
#include "base/secrets.h"
#include "base/text.h"

// The columns that hold or quote a command line.
static const struct {
	const char *table, *column;
} commands[] = {
	{ "run", "command" },     { "process", "command" },   { "notice", "message" },
	{ "trial", "technique" }, { "verdict", "technique" },
};

static void masked(sqlite3_context *call, int count, sqlite3_value **arguments)
{
	const char *line = (const char *)sqlite3_value_text(arguments[0]);
	if (line)
		sqlite3_result_text(call, secrets_mask(line), -1, free);
}

struct error *profile_mask_secrets(struct profile *profile)
{
	TRY(profile_allow_changes(profile));
	sqlite3_create_function(profile_database(profile), "masked", 1, SQLITE_UTF8, NULL, masked, NULL,
				NULL);
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		scoped(mem) char *sql = eformat("UPDATE OR REPLACE %s SET %s = masked(%s)", commands[i].table,
						commands[i].column, commands[i].column);
		scoped(query) sqlite3_stmt *update = NULL;
		struct error *error = profile_prepare(profile, sql, &update);
		if (!error)
			profile_next_row(profile, update, &error);
		TRY(error);
	}
	return NULL;
}

static bool allows(const char *path, mode_t bits)
{
	struct stat status;
	return !stat(path, &status) && (status.st_mode & bits) == bits;
}

// A folder that holds `home` too guards both alike.
static bool is_public(const char *source, const char *home)
{
	scoped(mem) char *path = realpath(source, NULL);
	if (!path || !allows(path, S_IRGRP | S_IROTH))
		return false;
	for (char *slash; (slash = strrchr(path, '/'));) {
		slash[1] = '\0';
		if (starts_with(home, path))
			break;
		if (!allows(path, S_IXGRP | S_IXOTH))
			return false;
		*slash = '\0';
	}
	return true;
}

// Its folder's real path with a slash, or else its own.
static char *real_home(const char *path)
{
	scoped(mem) char *copy = estrdup(path);
	char *real = realpath(path, NULL);
	scoped(mem) char *folder = real ? NULL : realpath(dirname(copy), NULL);
	return real ?: eformat("%s/", folder ?: "");
}

mode_t profile_mode_for_source(struct profile *profile, const char *path)
{
	if (!profile_has_table(profile, "source_text"))
		return 0666;
	scoped(mem) char *home = real_home(path);
	scoped(query) sqlite3_stmt *sources = NULL;
	scoped(error) struct error *error = profile_prepare(
		profile, "SELECT path FROM source_file WHERE id IN (SELECT file FROM source_text)", &sources);
	while (!error && profile_next_row(profile, sources, &error))
		if (!is_public((const char *)sqlite3_column_text(sources, 0) ?: "", home))
			return 0600;
	return error ? 0600 : 0666;
}
