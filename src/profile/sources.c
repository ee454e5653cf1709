#include "profile/sources.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/scope.h"
#include "base/text.h"

enum { MOST_FILE_BYTES = 12 << 20, MOST_TOTAL_BYTES = 16 << 20 };

int64_t profile_source_file(struct profile *profile, const char *path)
{
	return profile_write(profile, "SELECT id FROM source_file WHERE path = ?", path)
		       ?: profile_write(profile, "INSERT INTO source_file (path) VALUES (?)", path);
}

// Its lines would not be those that were measured. A time in the future is another machine's clock.
static bool has_changed_since(const struct stat *status, double time)
{
	double changed = (double)status->st_ctim.tv_sec + 1e-9 * (double)status->st_ctim.tv_nsec;
	return changed > time && changed <= clock_seconds(CLOCK_REALTIME);
}

// Debug information may name anything, such as /dev/stdin. Returns NULL unless it is text that fits.
static char *read_source(const char *path, double run_began, size_t room)
{
	struct stat status;
	char *text = NULL;
	if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size ||
	    has_changed_since(&status, run_began))
		return NULL;
	error_free(file_read_text(path, room < MOST_FILE_BYTES ? room : MOST_FILE_BYTES, &text));
	return text;
}

// A class file names its source from its package on, so it is looked for where Maven and Gradle keep it.
// Gives the path itself unless just one file fits.
static char *find_source(const char *path)
{
	if (*path == '/' || !ends_with(path, ".java") || strpbrk(path, "*?[{\\") || !access(path, F_OK))
		return estrdup(path);
	scoped(mem) char *pattern = eformat("{,*/}src/{,*/java/}%s", path);
	glob_t found = { 0 };
	bool is_one = !glob(pattern, GLOB_BRACE, NULL, &found) && found.gl_pathc == 1;
	char *whole = estrdup(is_one ? found.gl_pathv[0] : path);
	globfree(&found);
	return whole;
}

static struct error *keep_source(struct profile *profile, int64_t run, int64_t file, int64_t *room)
{
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_prepare(
		profile,
		"SELECT path, started_at FROM source_file, run WHERE run.id = ?1 AND source_file.id = ?2 "
		"AND NOT EXISTS (SELECT 1 FROM source_text WHERE run = ?1 AND file = ?2)",
		&query));
	sqlite3_bind_int64(query, 1, run);
	sqlite3_bind_int64(query, 2, file);
	struct error *error = NULL;
	if (!profile_next_row(profile, query, &error))
		return error;
	scoped(mem) char *path = find_source((const char *)sqlite3_column_text(query, 0));
	scoped(mem) char *text = read_source(path, sqlite3_column_double(query, 1), *room);
	if (text) {
		profile_write(profile, "INSERT INTO source_text VALUES (?, ?, ?)", run, file, text);
		*room -= (int64_t)strlen(text);
	}
	return NULL;
}

struct error *profile_keep_sources(struct profile *profile, int64_t run, const char *query)
{
	int64_t room = MOST_TOTAL_BYTES -
		       profile_write(profile, "SELECT sum(length(CAST(text AS BLOB))) FROM source_text");
	scoped(query) sqlite3_stmt *files = NULL;
	TRY(profile_prepare(profile, query, &files));
	sqlite3_bind_int64(files, 1, run);
	struct error *error = NULL;
	while (room > 0 && profile_next_row(profile, files, &error))
		TRY(keep_source(profile, run, sqlite3_column_int64(files, 0), &room));
	return error;
}
