// stack_table.h: gives each call stack its row in the table `stack`, for all sources.
//
// Past a limit a new stack goes without its inlined calls, and past another it keeps only its innermost
// function, so memory and the file stay bounded.
#pragma once

#include "unwind/inlining.h"
#include "unwind/sample.h"

enum { MOST_STACK_ROWS = 250000 };

// Start with { .book = book }.
struct stack_table {
	struct codebook *book;
	struct map rows;      // by parent and function
	size_t inlining_rows; // those of them that were made for a stack with inlined calls
	struct inlining inlining;
};

// It has the inlined calls that are known by now. Generated code that has no name by now is [unnamed].
// `*is_cut`, if given, says whether callers were dropped.
int64_t stack_table_row(struct stack_table *table, const struct call_stack *stack, bool *is_cut);
// The stack that calling `function` makes of `parent`, or of 0 for none. The limit does not apply.
int64_t stack_table_extend(struct stack_table *table, int64_t parent, int64_t function);
void drop_stack_table(struct stack_table *table);

// A stack whose inlined calls are still being read can be kept, and given its row again later.
struct call_stack stack_keep(const struct call_stack *stack); // The caller frees its frames.
// Tells apart the stacks that may come to have different rows.
uint64_t stack_identity(const struct call_stack *stack);
