#include "report/costs.h"

#include <string.h>

struct loader {
	struct costs *costs;
	struct map metric_by_position;
};

static void drop_loader(struct loader *loader)
{
	drop_map(&loader->metric_by_position);
}

static struct error *load_metrics(struct profile *profile, struct loader *loader)
{
	struct costs *costs = loader->costs;
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(
		profile,
		"SELECT DISTINCT position, metric, unit = 'nanoseconds' FROM _export_costs ORDER BY 1",
		&query));
	struct error *error = NULL;
	while (costs->metrics.count < MOST_METRICS && profile_next_row(profile, query, &error)) {
		int64_t position = sqlite3_column_int64(query, 0);
		costs->sampled |= position == 1 && !costs->metrics.count;
		map_insert(&loader->metric_by_position, position)->number = costs->metrics.count;
		vec_push(&costs->metrics, { printable_column(query, 1),
					    sqlite3_column_int(query, 2) ? UNIT_NANOSECONDS : UNIT_COUNT });
	}
	return error;
}

static uint32_t file_in_column(struct loader *loader, sqlite3_stmt *query, int column)
{
	scoped(mem) char *path = printable_column(query, column);
	if (!*path)
		return 0;
	struct map_entry *file = map_insert(&loader->costs->file_by_hash, hash_text(path));
	if (!file->number) {
		file->number = loader->costs->files.count;
		vec_push(&loader->costs->files, take(path));
	}
	return (uint32_t)file->number;
}

static struct site *site_of_row(struct loader *loader, sqlite3_stmt *query)
{
	struct costs *costs = loader->costs;
	uint32_t function = call_tree_function(&costs->tree, sqlite3_column_int64(query, 0)),
		 file = file_in_column(loader, query, 1), line = sqlite3_column_int(query, 2);
	struct site *last = costs->sites.count ? &costs->sites.items[costs->sites.count - 1] : NULL;
	if (last && last->function == function && last->file == file && last->line == line)
		return last;
	return vec_push(&costs->sites, { function, file, line });
}

static struct error *load_sites(struct profile *profile, struct loader *loader, sqlite3_stmt *query)
{
	struct error *error = NULL;
	while (profile_next_row(profile, query, &error)) {
		const struct map_entry *metric =
			map_find(&loader->metric_by_position, sqlite3_column_int64(query, 3));
		if (metric)
			cost_add(&site_of_row(loader, query)->values[metric->number],
				 sqlite3_column_int64(query, 4));
	}
	return error;
}

static void find_home_files(struct costs *costs)
{
	costs->home_files = ecalloc(costs->tree.functions.count, sizeof(*costs->home_files));
	size_t lines = 0, most = 0;
	vec_each (site, &costs->sites) {
		bool same_function = site > costs->sites.items && site[-1].function == site->function;
		most = same_function ? most : 0;
		lines = same_function && site[-1].file == site->file ? lines + 1 : 1;
		if (site->file && lines > most) {
			most = lines;
			costs->home_files[site->function] = site->file;
		}
	}
}

static struct error *query_all(struct profile *profile, struct loader *loader, sqlite3_stmt **sites)
{
	TRY(load_metrics(profile, loader));
	if (!loader->costs->metrics.count)
		return error_new(
			"the profile has no figures by function; 'tare record' and 'tare cache' make them");
	return profile_query(
		profile, "SELECT function, file, line, position, value FROM _export_costs ORDER BY 1, 2, 3",
		sites);
}

static struct error *query_weight(struct profile *profile, const struct weight *weight, struct loader *loader,
				  sqlite3_stmt **sites)
{
	loader->costs->sampled = true;
	map_insert(&loader->metric_by_position, 0);
	vec_push(&loader->costs->metrics, { estrdup(weight->name), weight->unit });
	return weight_query(profile, weight,
			    "SELECT function, NULL, NULL, 0, round(total(value)) FROM weighed "
			    "JOIN _stack_holders USING (stack) GROUP BY function",
			    sites);
}

struct error *costs_load(struct profile *profile, const struct weight *weight, struct costs *costs)
{
	scoped(loader) struct loader loader = { .costs = costs };
	vec_push(&costs->files, estrdup(""));
	TRY(call_tree_load(profile, &costs->tree));
	scoped(query) sqlite3_stmt *sites = NULL;
	TRY(weight == weights ? query_all(profile, &loader, &sites)
			      : query_weight(profile, weight, &loader, &sites));
	TRY(load_sites(profile, &loader, sites));
	find_home_files(costs);
	return NULL;
}

uint32_t costs_file(const struct costs *costs, const char *path)
{
	const struct map_entry *file = map_find(&costs->file_by_hash, hash_text(path));
	return file ? (uint32_t)file->number : 0;
}

void drop_costs(struct costs *costs)
{
	drop_call_tree(&costs->tree);
	vec_each (metric, &costs->metrics)
		free(metric->name);
	vec_free(&costs->metrics);
	drop_strings(&costs->files);
	drop_map(&costs->file_by_hash);
	vec_free(&costs->sites);
	free(costs->home_files);
}
