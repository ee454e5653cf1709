#include "unwind/stack_table.h"

#include "unwind/sample.h"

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

// 0 if it is new and there is no room for it.
static int64_t whole_row(struct stack_table *table, const struct call_stack *stack)
{
	bool is_full = table->rows.count >= MOST_STACK_ROWS;
	int64_t row = 0;
	for (size_t i = stack->depth; i--;) {
		int64_t function = function_of(table, &stack->frames[i]);
		if (is_full && !map_find(&table->rows, key_of(row, function)))
			return 0;
		row = stack_table_extend(table, row, function);
	}
	return row;
}

int64_t stack_table_row(struct stack_table *table, const struct call_stack *stack, bool *is_cut)
{
	int64_t row = whole_row(table, stack);
	if (is_cut)
		*is_cut = stack->truncated || !row;
	if (row)
		return row;
	int64_t root = stack_table_extend(table, 0, codebook_pseudo(table->book, PSEUDO_TRUNCATED));
	return stack_table_extend(table, root, function_of(table, stack->frames));
}

void drop_stack_table(struct stack_table *table)
{
	drop_map(&table->rows);
}
