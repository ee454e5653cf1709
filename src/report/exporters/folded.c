// Folded stacks: "outer;inner WEIGHT" for each call path, the weight in microseconds or bytes.
#include <string.h>

#include "report/call_tree.h"
#include "report/exporter.h"

// Far beyond what a sampler unwinds. It keeps a made-up profile's export from growing with its size squared.
enum { DEEPEST = 4096 };

struct line {
	char *path;
	double value;
};

typedef VEC(struct line) lines_t;

static void drop_lines(lines_t *lines)
{
	vec_each (line, lines)
		free(line->path);
	vec_free(lines);
}

// The format has no quoting, so a semicolon becomes a colon.
static void write_path(const struct call_tree *tree, uint32_t index, unsigned room, FILE *out)
{
	const struct tree_node *node = &tree->nodes.items[index];
	if (node->parent && room) {
		write_path(tree, node->parent, room - 1, out);
		fputc_unlocked(';', out);
	}
	for (const char *at = tree->functions.items[node->function].name; *at; at++)
		fputc_unlocked(*at == ';' ? ':' : *at, out);
}

static struct error *read_lines(struct profile *profile, const struct weight *weight, lines_t *lines)
{
	scoped(call_tree) struct call_tree tree = { 0 };
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(call_tree_load(profile, &tree));
	TRY(weight_query(profile, weight, "SELECT stack, total(value) FROM weighed GROUP BY stack", &query));
	struct error *error = NULL;
	while (profile_next_row(profile, query, &error)) {
		struct line *line = vec_push(lines, { .value = sqlite3_column_double(query, 1) });
		size_t size;
		FILE *out = open_memstream(&line->path, &size);
		write_path(&tree, call_tree_node(&tree, sqlite3_column_int64(query, 0)), DEEPEST, out);
		fclose(out);
	}
	return error;
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct line *)a)->path, ((const struct line *)b)->path);
}

static struct error *write_folded(struct profile *profile, const struct weight *weight, FILE *out)
{
	scoped(lines) lines_t lines = { 0 };
	TRY(read_lines(profile, weight, &lines));
	double scale = weight->unit == UNIT_NANOSECONDS ? 1e-3 : 1;
	vec_sort(&lines, by_path);
	vec_each (line, &lines) {
		// Functions of different modules can share a name.
		if (line + 1 < lines.items + lines.count && !by_path(line, line + 1))
			line[1].value += line->value;
		else
			fprintf(out, "%s %.0f\n", line->path, scale * line->value);
	}
	return NULL;
}

const struct exporter folded_exporter = {
	.name = "folded",
	.description = "call stacks in microseconds or bytes, for flamegraph.pl and speedscope",
	.write_stacks = write_folded,
};
