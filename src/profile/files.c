#include "profile/files.h"

#include <sys/stat.h>

#include "profile/merge.h"
#include "profile/privacy.h"

// Views walk from each stack to its root, which for one endless chain would take quadratic time.
static struct error *check_nesting(struct profile *profile)
{
	enum { DEEPEST_STACK = 4096 };
	scoped(query) sqlite3_stmt *query = NULL;
	scoped(error) struct error *damage = // Whoever needs the table will report it.
		profile_prepare(profile, "SELECT id, parent FROM stack ORDER BY id", &query);
	scoped(map) struct map depths = { 0 };
	while (!damage && profile_next_row(profile, query, &damage)) {
		const struct map_entry *parent = map_find(&depths, sqlite3_column_int64(query, 1));
		uint64_t depth = parent ? parent->number + 1 : 1;
		if (depth > DEEPEST_STACK)
			return error_new("%s has a call stack deeper than the limit of %d frames",
					 profile_path(profile), DEEPEST_STACK);
		map_insert(&depths, sqlite3_column_int64(query, 0))->number = depth;
	}
	return NULL;
}

static struct error *open_file_or_folder(const char *path, struct profile **profile)
{
	struct stat status;
	if (stat(path, &status) || !S_ISDIR(status.st_mode))
		return profile_open_file(path, profile);
	scoped(profile) struct profile *merged = NULL;
	TRY(profile_create_on_disk("", &merged));
	scoped(merger) struct merger *merger = NULL;
	TRY(merger_create(merged, &merger));
	TRY(merger_add(merger, path));
	TRY(merger_finish(merger));
	profile_end_writing(merged, path);
	*profile = take(merged);
	return NULL;
}

struct error *profile_open(const char *path, struct profile **profile)
{
	scoped(profile) struct profile *opened = NULL;
	TRY(open_file_or_folder(path, &opened));
	TRY(check_nesting(opened));
	*profile = take(opened);
	return NULL;
}

struct error *profile_save(struct profile *profile, const char *path)
{
	return profile_save_file(profile, path, profile_mode_for_source(profile, path));
}
