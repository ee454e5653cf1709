#include "cli/filters.h"

#include "base/text.h"

#define FIELD(name) offsetof(struct narrowing, name)

const struct flag narrowing_flags[] = {
	{ "process", 'p', "PID,...", add_list, FIELD(processes),
	  "only these processes: ids, or parts of commands" },
	{ "thread", 't', "TID,...", add_list, FIELD(threads), "only these threads: ids, or globs of names" },
	{ "from", 0, "TIME", set_duration, FIELD(from), "only from this far into the run" },
	{ "until", 0, "TIME", set_duration, FIELD(until), "and up to here" },
	{ 0 },
};

static bool keeps(void *context, const char *name, const char *module)
{
	struct function_choice *choice = context;
	const char *path = module ? map_pointer(&choice->paths_of_modules, hash_text(module)) ?: module
				  : map_pointer(&choice->paths_of_functions, hash_text(name));
	return selection_keeps(&choice->selection, name, module ?: base_name(path ?: ""), path ?: "");
}

struct error *choice_apply(struct function_choice *choice, struct view_request *request)
{
	const strings_t *includes = &choice->patterns.includes;
	if (!includes->count && !choice->patterns.excludes.count)
		return NULL;
	choice->filter =
		(struct function_filter){ keeps, choice, includes->count == 1 ? includes->items[0] : NULL };
	request->function = &choice->filter;
	return selection_init(&choice->selection, &choice->patterns);
}

static struct error *learn_paths(struct profile *profile, const char *sql, struct map *paths)
{
	scoped(query) sqlite3_stmt *query = NULL;
	struct error *error = profile_prepare(profile, sql, &query);
	while (!error && profile_next_row(profile, query, &error)) {
		struct map_entry *entry =
			map_insert(paths, hash_text((const char *)sqlite3_column_text(query, 0) ?: ""));
		entry->pointer = entry->pointer ?: estrdup((const char *)sqlite3_column_text(query, 1) ?: "");
	}
	return error;
}

struct error *choice_learn(struct function_choice *choice, struct profile *profile)
{
	if (!choice->filter.keeps)
		return NULL;
	TRY(learn_paths(profile, "SELECT name, path FROM module", &choice->paths_of_modules));
	return learn_paths(profile,
			   "SELECT function.name, path FROM function JOIN module ON module.id = module",
			   &choice->paths_of_functions);
}

void drop_function_choice(struct function_choice *choice)
{
	drop_selection(&choice->selection);
	drop_record_options(&choice->patterns);
	drop_map_and_values(&choice->paths_of_modules);
	drop_map_and_values(&choice->paths_of_functions);
}

struct error *narrow_and_warn(struct profile *profile, const struct narrowing *narrowing)
{
	int64_t pooled;
	TRY(profile_narrow(profile, narrowing, &pooled));
	if (pooled)
		print_noticef(pooled == 1 ? "%ld short thread has no row of its own, and is left out"
					  : "%ld short threads share one row, and are left out",
			      pooled);
	return NULL;
}
