#include "report/call_tree.h"

#include "base/text.h"

char *printable_column(sqlite3_stmt *query, int column)
{
	const char *text = (const char *)sqlite3_column_text(query, column);
	return text_printable(text ? text : "");
}

static uint32_t index_of(const struct map *indices, int64_t id)
{
	const struct map_entry *entry = map_find(indices, id);
	return entry ? (uint32_t)entry->number : 0;
}

uint32_t call_tree_function(const struct call_tree *tree, int64_t function_id)
{
	return index_of(&tree->function_by_id, function_id);
}

uint32_t call_tree_node(const struct call_tree *tree, int64_t stack_id)
{
	return index_of(&tree->node_by_id, stack_id);
}

static struct error *load_functions(struct profile *profile, struct call_tree *tree)
{
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(
		profile,
		"SELECT function.id, iif(function.name = '', '[unknown]', function.name), path, build_id "
		"FROM function JOIN module ON module.id = function.module",
		&query));
	vec_push(&tree->functions, { estrdup("[unknown]"), estrdup("[unknown]"), estrdup("") });
	struct error *error = NULL;
	while (profile_next_row(profile, query, &error)) {
		map_insert(&tree->function_by_id, sqlite3_column_int64(query, 0))->number =
			tree->functions.count;
		vec_push(&tree->functions, { printable_column(query, 1), printable_column(query, 2),
					     printable_column(query, 3) });
	}
	return error;
}

static struct error *load_copies(struct profile *profile, struct call_tree *tree)
{
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(profile, "SELECT function, origin, is_native FROM inlined_copy", &query));
	struct error *error = NULL;
	while (profile_next_row(profile, query, &error)) {
		struct tree_function *copy =
			&tree->functions.items[call_tree_function(tree, sqlite3_column_int64(query, 0))];
		copy->origin = call_tree_function(tree, sqlite3_column_int64(query, 1));
		copy->is_native_copy = sqlite3_column_int(query, 2);
	}
	return error;
}

static void add_node(struct call_tree *tree, uint32_t parent, uint32_t index)
{
	const struct tree_function *function = &tree->functions.items[index];
	struct tree_node above = tree->nodes.items[parent];
	vec_push(&tree->nodes, { parent, index, above.depth + 1,
				 function->is_native_copy ? above.holder : function->origin ?: index });
}

struct error *call_tree_load(struct profile *profile, struct call_tree *tree)
{
	TRY(load_functions(profile, tree));
	TRY(load_copies(profile, tree));
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(profile, "SELECT id, parent, function FROM stack ORDER BY id", &query));
	vec_push(&tree->nodes, { 0 });
	struct error *error = NULL;
	while (profile_next_row(profile, query, &error)) {
		uint32_t parent = call_tree_node(tree, sqlite3_column_int64(query, 1));
		map_insert(&tree->node_by_id, sqlite3_column_int64(query, 0))->number = tree->nodes.count;
		add_node(tree, parent, call_tree_function(tree, sqlite3_column_int64(query, 2)));
	}
	return error;
}

void drop_call_tree(struct call_tree *tree)
{
	vec_each (function, &tree->functions) {
		free(function->name);
		free(function->module);
		free(function->build_id);
	}
	vec_free(&tree->functions);
	vec_free(&tree->nodes);
	drop_map(&tree->function_by_id);
	drop_map(&tree->node_by_id);
}
