#include "profile/folder.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/text.h"

struct entry {
	char *name;
	uint64_t launch;
	long array, array_task;
	bool of_rank;  // folder_file_name() made it
	bool is_whole; // it ends in .tare, unlike an earlier or unfinished version
};

typedef VEC(struct entry) entries_t;

static void drop_entries(entries_t *entries)
{
	vec_each (entry, entries)
		free(entry->name);
	vec_free(entries);
}

char *folder_file_name(const struct rank *rank)
{
	scoped(mem) char *who = rank->launcher ? eformat("rank-%04ld", rank->number) : estrdup("serial");
	return rank->array_task < 0 ? eformat("%s.%s.tare", who, rank->launch)
				    : eformat("%s.%s.task-%ld.array-%ld.tare", who, rank->launch,
					      rank->array_task, rank->array);
}

// Moves `*at` past the prefix and the number after it. -1 if they are not there.
static long take_number(char **at, const char *prefix, int base)
{
	return starts_with(*at, prefix) ? strtol(*at + strlen(prefix), at, base) : -1;
}

static struct entry parse_name(const char *name)
{
	struct entry entry = { .name = estrdup(name), .is_whole = ends_with(name, ".tare") && *name != '.' };
	char *at = entry.name;
	if (take_number(&at, "rank-", 10) < 0)
		at += starts_with(at, "serial") ? strlen("serial") : 0;
	const char *launch = at;
	entry.launch = take_number(&at, ".", 16);
	bool has_launch = launch > entry.name && at - launch == sizeof(((struct rank *)0)->launch);
	entry.array_task = take_number(&at, ".task-", 10);
	entry.array = take_number(&at, ".array-", 10);
	entry.of_rank = has_launch && starts_with(at, ".tare");
	return entry;
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct entry *)a)->name, ((const struct entry *)b)->name);
}

static struct error *read_entries(const char *folder, entries_t *entries)
{
	DIR *listing = opendir(folder);
	if (!listing)
		return error_os(errno, "open %s", folder);
	for (const struct dirent *found; (found = readdir(listing));)
		if (strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0)
			vec_push(entries, parse_name(found->d_name));
	closedir(listing);
	vec_sort(entries, by_name);
	return NULL;
}

// By the profile's own word, since copying a folder changes the files' times.
static double start_time(const char *folder, const struct entry *entry)
{
	scoped(mem) char *path = eformat("%s/%s", folder, entry->name);
	scoped(profile) struct profile *profile = NULL;
	scoped(error) struct error *error = profile_open_file(path, &profile);
	if (!error)
		return 1e-6 * (double)profile_write(profile, "SELECT 1e6 * max(started_at) FROM run");
	struct stat status;
	return stat(path, &status) ? 0
				   : (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec;
}

struct launch {
	const struct entry *first;
	double started;
};

typedef VEC(struct launch) launches_t;

static int latest_first(const void *a, const void *b)
{
	return ORDER(((const struct launch *)b)->started, ((const struct launch *)a)->started);
}

static launches_t find_launches(const char *folder, const entries_t *entries)
{
	launches_t launches = { 0 };
	scoped(map) struct map seen = { 0 };
	vec_each (entry, entries)
		if (entry->of_rank && entry->is_whole && !map_insert(&seen, entry->launch)->number++)
			vec_push(&launches, { .first = entry });
	if (launches.count > 1)
		vec_each (launch, &launches)
			launch->started = start_time(folder, launch->first);
	vec_sort(&launches, latest_first);
	return launches;
}

// Outside an array, `array` and `array_task` are -1 throughout, which leaves the one latest launch.
static struct map choose_launches(const launches_t *launches)
{
	struct map chosen = { 0 };
	scoped(map) struct map tasks = { 0 };
	vec_each (launch, launches)
		if (launch->first->array == launches->items[0].first->array &&
		    !map_insert(&tasks, launch->first->array_task)->number++)
			map_insert(&chosen, launch->first->launch);
	return chosen;
}

struct error *folder_list(const char *folder, strings_t *paths, size_t *left_out)
{
	scoped(entries) entries_t entries = { 0 };
	TRY(read_entries(folder, &entries));
	scoped(vec) launches_t launches = find_launches(folder, &entries);
	scoped(map) struct map chosen = choose_launches(&launches);
	vec_each (entry, &entries) {
		scoped(mem) char *path = eformat("%s/%s", folder, entry->name);
		if (!entry->is_whole || (entry->of_rank && !map_find(&chosen, entry->launch)))
			*left_out += entry->is_whole;
		else if (!entry->of_rank && folder_is_profile(path))
			TRY(folder_list(path, paths, left_out));
		else
			vec_push(paths, take(path));
	}
	return paths->count ? NULL : error_new("%s is a folder with no profile in it", folder);
}

bool folder_is_profile(const char *path)
{
	scoped(entries) entries_t entries = { 0 };
	error_free(read_entries(path, &entries));
	vec_each (entry, &entries)
		if (!entry->of_rank)
			return false;
	return entries.count;
}

void folder_remove(const char *folder)
{
	scoped(entries) entries_t entries = { 0 };
	struct stat status;
	if (lstat(folder, &status) || !S_ISDIR(status.st_mode))
		return;
	error_free(read_entries(folder, &entries));
	vec_each (entry, &entries) {
		scoped(mem) char *path = eformat("%s/%s", folder, entry->name);
		if (entry->of_rank)
			unlink(path);
	}
	rmdir(folder);
}

void folder_retire(const char *folder, const struct rank *current, const char *old)
{
	scoped(entries) entries_t entries = { 0 };
	error_free(read_entries(folder, &entries));
	uint64_t launch = strtoull(current->launch, NULL, 16);
	bool made_room = false;
	vec_each (entry, &entries) {
		if (!entry->of_rank || !entry->is_whole || entry->launch == launch || entry->array >= 0)
			continue;
		if (!made_room) {
			unlink(old);
			folder_remove(old);
			mkdir(old, 0777);
			made_room = true;
		}
		scoped(mem) char *from = eformat("%s/%s", folder, entry->name);
		scoped(mem) char *to = eformat("%s/%s", old, entry->name);
		rename(from, to);
	}
}
