// Callgrind's format: each function's own costs by line, and the weight under each of its calls.
//
// Samples do not count calls, and readers take "calls=0" for no call at all, so a call's count is its
// samples. Only `tare cache --callers` has true counts.
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "report/costs.h"
#include "report/exporter.h"

struct call {
	uint32_t caller, callee;
	int64_t samples, value;
	uint32_t open; // how often it is on the path that is being walked
};

typedef VEC(struct call) calls_t;

struct branch {
	int64_t samples, value; // with all that is below it
	uint32_t first_child, next_sibling, call;
};

struct writer {
	const struct costs *costs;
	FILE *out;
	uint64_t numbered_names;
};

static struct error *sum_branches(struct profile *profile, const struct weight *weight,
				  const struct call_tree *tree, struct branch *branches)
{
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(weight_query(profile, weight,
			 "SELECT stack, samples, round(value) FROM weighed WHERE samples > 0", &query));
	struct error *error = NULL;
	while (profile_next_row(profile, query, &error)) {
		struct branch *branch = &branches[call_tree_node(tree, sqlite3_column_int64(query, 0))];
		cost_add(&branch->samples, sqlite3_column_int64(query, 1));
		cost_add(&branch->value, sqlite3_column_int64(query, 2));
	}
	for (uint32_t node = tree->nodes.count - 1; node; node--) {
		struct branch *parent = &branches[tree->nodes.items[node].parent];
		cost_add(&parent->samples, branches[node].samples);
		cost_add(&parent->value, branches[node].value);
		branches[node].next_sibling = parent->first_child;
		parent->first_child = node;
	}
	return error;
}

// Call 0 takes what is no call between two functions: outermost frames, direct recursion, and native
// code's inlined calls, which this format tells by their lines.
static void name_calls(const struct call_tree *tree, struct branch *branches, calls_t *calls)
{
	scoped(map) struct map by_ends = { 0 };
	vec_push(calls, { 0 });
	for (uint32_t node = 1; node < tree->nodes.count; node++) {
		uint32_t parent = tree->nodes.items[node].parent, caller = tree->nodes.items[parent].holder,
			 callee = tree->nodes.items[node].holder;
		if (!parent || caller == callee || !branches[node].samples)
			continue;
		struct map_entry *call = map_insert(&by_ends, (uint64_t)caller << 32 | callee);
		if (!call->number)
			call->number = vec_push(calls, { caller, callee }) - calls->items;
		branches[node].call = (uint32_t)call->number;
	}
}

// A call that recurs within one stack counts once, at its outermost.
static void sum_calls(const struct call_tree *tree, const struct branch *branches, calls_t *calls)
{
	for (uint32_t node = branches[0].first_child; node;) {
		struct call *call = &calls->items[branches[node].call];
		if (!call->open++) {
			cost_add(&call->samples, branches[node].samples);
			cost_add(&call->value, branches[node].value);
		}
		uint32_t next = branches[node].first_child;
		for (; node && !next; node = tree->nodes.items[node].parent) {
			calls->items[branches[node].call].open--;
			next = branches[node].next_sibling;
		}
		node = next;
	}
	vec_swap_remove(calls, 0);
}

static int by_caller(const void *left, const void *right)
{
	const struct call *a = left, *b = right;
	return ORDER(a->caller, b->caller) ?: ORDER(a->callee, b->callee);
}

static struct error *find_calls(struct profile *profile, const struct weight *weight,
				const struct call_tree *tree, calls_t *calls)
{
	scoped(mem) struct branch *branches = ecalloc(tree->nodes.count, sizeof(*branches));
	TRY(sum_branches(profile, weight, tree, branches));
	name_calls(tree, branches, calls);
	sum_calls(tree, branches, calls);
	vec_sort(calls, by_caller);
	return NULL;
}

// Names are spelled out each time, since benchmark harnesses know no abbreviations. One that looks like an
// abbreviation is given a number.
static void write_name(struct writer *writer, const char *field, const char *name)
{
	fprintf(writer->out, "%s=", field);
	if (name[0] == '(' && isdigit((unsigned char)name[1]))
		fprintf(writer->out, "(%" PRIu64 ") ", ++writer->numbered_names);
	fprintf(writer->out, "%s\n", *name ? name : "???");
}

static void write_file(struct writer *writer, const char *field, uint32_t file)
{
	write_name(writer, field, writer->costs->files.items[file]);
}

static void write_function(struct writer *writer, uint32_t index, bool as_callee)
{
	const struct tree_function *function = &writer->costs->tree.functions.items[index];
	write_name(writer, as_callee ? "cob" : "\nob", function->module);
	write_file(writer, as_callee ? "cfi" : "fl", writer->costs->home_files[index]);
	write_name(writer, as_callee ? "cfn" : "fn", function->name);
}

static void write_values(const struct writer *writer, const int64_t *values)
{
	for (size_t i = 0; i < writer->costs->metrics.count; i++)
		fprintf(writer->out, " %" PRId64, values[i]);
	fputc('\n', writer->out);
}

static void write_sites(struct writer *writer)
{
	const struct costs *costs = writer->costs;
	uint32_t current_file = 0;
	vec_each (site, &costs->sites) {
		uint32_t home = costs->home_files[site->function], file = site->file ? site->file : home;
		if (site == costs->sites.items || site[-1].function != site->function) {
			write_function(writer, site->function, false);
			current_file = home;
		}
		if (file != current_file)
			write_file(writer, file == home ? "fe" : "fi", current_file = file);
		fprintf(writer->out, "%" PRIu32, site->line);
		write_values(writer, site->values);
	}
}

static void write_calls(struct writer *writer, const calls_t *calls)
{
	vec_each (call, calls) {
		if (call == calls->items || call[-1].caller != call->caller)
			write_function(writer, call->caller, false);
		write_function(writer, call->callee, true);
		fprintf(writer->out, "calls=%" PRId64 " 0\n0 %" PRId64 "\n", call->samples, call->value);
	}
}

// Calls that began before the counting did have a cost but no count.
static struct error *write_counted_calls(struct profile *profile, struct writer *writer)
{
	const struct costs *costs = writer->costs;
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(
		profile,
		"SELECT caller, callee, path, line, max(calls, 1), cache_call.* FROM cache_call "
		"LEFT JOIN source_file ON source_file.id = file WHERE caller IS NOT NULL ORDER BY caller",
		&query));
	int columns[MOST_METRICS];
	for (size_t i = 0; i < costs->metrics.count; i++)
		for (columns[i] = sqlite3_column_count(query) - 1; columns[i] >= 0; columns[i]--)
			if (!strcmp(sqlite3_column_name(query, columns[i]), costs->metrics.items[i].name))
				break;
	struct error *error = NULL;
	while (profile_next_row(profile, query, &error)) {
		scoped(mem) char *path = printable_column(query, 2);
		uint32_t caller = call_tree_function(&costs->tree, sqlite3_column_int64(query, 0));
		uint32_t file = costs_file(costs, path) ?: costs->home_files[caller];
		write_function(writer, caller, false);
		if (file != costs->home_files[caller])
			write_file(writer, "fi", file);
		write_function(writer, call_tree_function(&costs->tree, sqlite3_column_int64(query, 1)),
			       true);
		fprintf(writer->out, "calls=%lld 0\n%u", sqlite3_column_int64(query, 4),
			(uint32_t)sqlite3_column_int(query, 3));
		int64_t values[MOST_METRICS];
		for (size_t i = 0; i < costs->metrics.count; i++)
			values[i] = columns[i] < 0 ? 0 : MAX(sqlite3_column_int64(query, columns[i]), 0);
		write_values(writer, values);
	}
	return error;
}

static void write_events(const struct writer *writer)
{
	int64_t totals[MOST_METRICS] = { 0 };
	fputs("positions: line\nevents:", writer->out);
	vec_each (metric, &writer->costs->metrics) {
		fputc(' ', writer->out);
		for (const char *at = metric->name; *at; at++)
			fputc(isalnum((unsigned char)*at) ? *at : '_', writer->out);
		fputs(metric->unit == UNIT_NANOSECONDS ? "_ns"
		      : metric->unit == UNIT_BYTES     ? "_bytes"
						       : "",
		      writer->out);
	}
	vec_each (site, &writer->costs->sites)
		for (size_t i = 0; i < writer->costs->metrics.count; i++)
			cost_add(&totals[i], site->values[i]);
	fputs("\nsummary:", writer->out);
	write_values(writer, totals);
}

static struct error *write_callgrind(struct profile *profile, const struct weight *weight, FILE *out)
{
	scoped(costs) struct costs costs = { 0 };
	scoped(vec) calls_t calls = { 0 };
	scoped(query) sqlite3_stmt *summary = NULL;
	TRY(costs_load(profile, weight, &costs));
	if (costs.sampled)
		TRY(find_calls(profile, weight, &costs.tree, &calls));
	TRY(profile_query(profile, "SELECT command FROM view_summary", &summary));
	struct error *error = NULL;
	if (!profile_next_row(profile, summary, &error))
		return error;

	scoped(mem) char *command = printable_column(summary, 0);
	struct writer writer = { .costs = &costs, .out = out };
	fprintf(out, "# callgrind format\nversion: 1\ncreator: tare " TARE_VERSION "\ncmd: %s\n", command);
	write_events(&writer);
	write_sites(&writer);
	write_calls(&writer, &calls);
	return write_counted_calls(profile, &writer);
}

const struct exporter callgrind_exporter = {
	.name = "callgrind",
	.description = "costs by function, line and call, for KCachegrind and callgrind_annotate",
	.write_stacks = write_callgrind,
};
