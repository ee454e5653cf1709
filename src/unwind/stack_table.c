#include "unwind/stack_table.h"

#include <string.h>

static uint64_t key_of(int64_t parent, int64_t function)
{
	return (uint64_t)parent << 32 | (uint32_t)function;
}

int64_t stack_table_extend(struct stack_table *table, int64_t parent, int64_t function)
{
	struct map_entry *entry = map_insert(&table->rows, key_of(parent, function));
	if (!entry->number)
		entry->number = profile_write(table->book->profile,
					      "INSERT INTO stack (parent, function) VALUES (?, ?)",
					      sql_id(parent), function);
	return (int64_t)entry->number;
}

static int64_t function_of(struct stack_table *table, const struct stack_frame *frame)
{
	return frame->function ?: codebook_pseudo(table->book, PSEUDO_UNNAMED_JIT);
}

// Leaves `*row` 0 if the stack is new and may not be added.
static bool extend(struct stack_table *table, int64_t *row, int64_t function, bool may_add)
{
	bool has_row = may_add || map_find(&table->rows, key_of(*row, function));
	return (*row = has_row ? stack_table_extend(table, *row, function) : 0);
}

static int64_t whole_row(struct stack_table *table, const struct call_stack *stack, bool with_inlined,
			 bool may_add)
{
	int64_t row = 0;
	for (size_t i = stack->depth; i--;) {
		const struct stack_frame *frame = &stack->frames[i];
		int64_t function = function_of(table, frame);
		if (!extend(table, &row,
			    frame->is_inlined ? inlining_copy(&table->inlining, function) : function,
			    may_add))
			return 0;
		for (uint32_t call = 0; with_inlined && frame->site && call < frame->site->inlined_count;
		     call++)
			if (!extend(table, &row, frame->site->inlined[call], may_add))
				return 0;
	}
	return row;
}

static int64_t row_with_inlined_calls(struct stack_table *table, const struct call_stack *stack)
{
	if (!inlining_resolve_stack(&table->inlining, stack))
		inlining_collect(&table->inlining, 0);
	bool has_any = false;
	for (size_t i = 0; i < stack->depth; i++)
		has_any |= stack->frames[i].site && stack->frames[i].site->inlined_count;
	size_t before = table->rows.count;
	int64_t row = has_any ? whole_row(table, stack, true, table->inlining_rows < MOST_STACK_ROWS) : 0;
	table->inlining_rows += table->rows.count - before;
	return row;
}

int64_t stack_table_row(struct stack_table *table, const struct call_stack *stack, bool *is_cut)
{
	int64_t row = row_with_inlined_calls(table, stack)
			      ?: whole_row(table, stack, false,
					   table->rows.count - table->inlining_rows < MOST_STACK_ROWS);
	if (is_cut)
		*is_cut = stack->truncated || !row;
	if (row)
		return row;
	int64_t root = stack_table_extend(table, 0, codebook_pseudo(table->book, PSEUDO_TRUNCATED));
	return stack_table_extend(table, root, function_of(table, stack->frames));
}

void drop_stack_table(struct stack_table *table)
{
	drop_inlining(&table->inlining);
	drop_map(&table->rows);
}

struct call_stack stack_keep(const struct call_stack *stack)
{
	struct call_stack copy = *stack;
	size_t size = stack->depth * sizeof(*stack->frames);
	copy.frames = memcpy(ecalloc(size, 1), stack->frames, size);
	return copy;
}

uint64_t stack_identity(const struct call_stack *stack)
{
	uint64_t hash = 0;
	for (const struct stack_frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
		hash = hash_number(
			hash ^ ((uintptr_t)frame->site ?: 2 * (uint64_t)frame->function + frame->is_inlined));
	return hash;
}
