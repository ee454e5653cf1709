// Folded stacks: "outer;inner WEIGHT" for each call path, the weight in microseconds of CPU time.
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"
#include "report/exporter.h"

enum { DEEPEST = 4096 };

struct node {
	const struct node *parent;
	const char *name;
	size_t depth;
	double self_s;
};

struct tree {
	struct map nodes; // by row
	struct map names; // by function
};

struct line {
	char *path;
	double seconds;
};

typedef VEC(struct line) lines_t;

static void drop_tree(struct tree *tree)
{
	map_each (entry, &tree->nodes)
		free(entry->pointer);
	map_each (entry, &tree->names)
		free(entry->pointer);
	drop_map(&tree->nodes);
	drop_map(&tree->names);
}

// The format has no quoting, so a semicolon becomes a colon.
static const char *frame_name(struct tree *tree, int64_t function, const char *name)
{
	struct map_entry *entry = map_insert(&tree->names, function);
	if (!entry->pointer) {
		entry->pointer = text_printable(name && *name ? name : "[unknown]");
		for (char *semicolon = entry->pointer; (semicolon = strchr(semicolon, ';'));)
			*semicolon = ':';
	}
	return entry->pointer;
}

// Parents come first, so a damaged profile cannot make a loop.
static struct error *read_tree(struct profile *profile, struct tree *tree)
{
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(profile,
			  "SELECT stack.id, parent, function, name, self_s FROM stack "
			  "JOIN function ON function.id = stack.function "
			  "LEFT JOIN _stack_self own ON own.stack = stack.id ORDER BY stack.id",
			  &query));
	struct error *error = NULL;
	while (profile_next_row(profile, query, &error)) {
		const struct node *parent = map_pointer(&tree->nodes, sqlite3_column_int64(query, 1));
		struct map_entry *entry = map_insert(&tree->nodes, sqlite3_column_int64(query, 0));
		if (entry->pointer)
			continue;
		struct node *node = entry->pointer = ecalloc(1, sizeof(*node));
		node->parent = parent && parent->depth < DEEPEST ? parent : NULL;
		node->depth = node->parent ? node->parent->depth + 1 : 0;
		node->name = frame_name(tree, sqlite3_column_int64(query, 2),
					(const char *)sqlite3_column_text(query, 3));
		node->self_s = sqlite3_column_double(query, 4);
	}
	return error;
}

static void write_path(const struct node *node, FILE *out)
{
	if (node->parent) {
		write_path(node->parent, out);
		fputc(';', out);
	}
	fputs(node->name, out);
}

static struct line line_for(const struct node *node)
{
	struct line line = { .seconds = node->self_s };
	size_t size;
	FILE *out = open_memstream(&line.path, &size);
	write_path(node, out);
	fclose(out);
	return line;
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct line *)a)->path, ((const struct line *)b)->path);
}

static struct error *write_folded(struct profile *profile, FILE *out)
{
	scoped(tree) struct tree tree = { 0 };
	TRY(read_tree(profile, &tree));
	scoped(vec) lines_t lines = { 0 };
	map_each (entry, &tree.nodes)
		if (((const struct node *)entry->pointer)->self_s > 0)
			vec_push(&lines, line_for(entry->pointer));
	if (!lines.count)
		return error_new("the profile has no sampled call stacks; 'tare record' takes them unless -F "
				 "is 0 or the "
				 "program ends at once");
	vec_sort(&lines, by_path);
	vec_each (line, &lines) {
		// Functions of different modules can share a name.
		if (line + 1 < lines.items + lines.count && !by_path(line, line + 1))
			line[1].seconds += line->seconds;
		else
			fprintf(out, "%s %.0f\n", line->path, 1e6 * line->seconds);
		free(line->path);
	}
	return NULL;
}

const struct exporter folded_exporter = {
	.name = "folded",
	.description = "call stacks in microseconds, for flamegraph.pl and speedscope",
	.write = write_folded,
};
