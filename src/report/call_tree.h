// call_tree.h: a profile's functions and sampled stacks, as arrays that are safe to walk whatever the file
// holds.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "profile/profile.h"

// Every text is printable.
struct tree_function {
	char *name, *module, *build_id;
	uint32_t origin; // of an inlined copy; else 0
	bool is_native_copy;
};

struct tree_node {
	uint32_t parent; // before the node itself
	uint32_t function;
	uint32_t depth;
	uint32_t holder; // the function that its self time counts for; see the view _stack_holders
};

// Function 0 is "[unknown]", and node 0 is the root, of depth 0. Ids that the profile lacks lead to them.
struct call_tree {
	VEC(struct tree_function) functions;
	VEC(struct tree_node) nodes;
	struct map function_by_id, node_by_id;
};

struct error *call_tree_load(struct profile *profile, struct call_tree *tree);
uint32_t call_tree_function(const struct call_tree *tree, int64_t function_id);
uint32_t call_tree_node(const struct call_tree *tree, int64_t stack_id);
void drop_call_tree(struct call_tree *tree);

// A column of the query's current row, made printable; "" for NULL. The caller frees it.
char *printable_column(sqlite3_stmt *query, int column);
