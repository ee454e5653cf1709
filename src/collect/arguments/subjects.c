#include "collect/arguments/subjects.h"

#include <math.h>
#include <sys/param.h>

#include "base/thread.h"
#include "collect/arguments/filters.h"
#include "profile/names.h"

struct subject {
	const struct image *image;
	const struct symbol *symbol;
	const char *name; // of the parameter
	struct parameter parameter;
	struct shaped_routine routine;
	int64_t function;
};

typedef VEC(struct argument_row) rows_t;

static uint64_t key_of(bool is_shape, uint32_t recipe)
{
	return (uint64_t)is_shape << 32 | recipe;
}

// Libraries that have the same routine share its subject.
static void add(struct subjects *subjects, struct subject subject, enum handler handler, uint32_t recipe,
		intercepts_t *intercepts)
{
	struct map_entry *entry = map_insert(&subjects->by_recipe, key_of(handler == HANDLER_SHAPE, recipe));
	if (!entry->pointer)
		*(struct subject *)(entry->pointer = ecalloc(1, sizeof(subject))) = subject;
	uint64_t start = subject.symbol->address;
	vec_push(intercepts, { { start, start + subject.symbol->size },
			       handler,
			       recipe,
			       subject.routine.stack_words,
			       handler == HANDLER_ARGUMENT              ? emit_value_filter
			       : subject.routine.recipe.form != OF_PLAN ? emit_shape_filter
									: NULL });
}

bool subjects_add_parameter(struct subjects *subjects, struct image *image, const struct symbol *symbol,
			    const char *name, const struct parameter *parameter, intercepts_t *intercepts)
{
	LOCKED(&subjects->lock);
	if (subjects->parameter_count == MOST_SUBJECTS)
		return false;
	add(subjects, (struct subject){ image, symbol, name, *parameter }, HANDLER_ARGUMENT,
	    parameter_recipe(parameter, subjects->parameter_count++).bits, intercepts);
	return true;
}

bool subjects_add_routine(struct subjects *subjects, struct image *image, const struct symbol *symbol,
			  struct shaped_routine routine, intercepts_t *intercepts)
{
	LOCKED(&subjects->lock);
	struct map_entry *number =
		map_insert(&subjects->routines, hash_text(*routine.name ? routine.name : symbol->names[0]));
	number->number = number->number ?: subjects->routines.count;
	if (number->number > MOST_SUBJECTS)
		return false;
	routine.recipe.subject = number->number - 1;
	add(subjects, (struct subject){ image, symbol, .routine = routine }, HANDLER_SHAPE,
	    routine.recipe.bits, intercepts);
	return true;
}

static int64_t function_of(struct subject *subject, struct profile *profile)
{
	if (!subject->function) {
		scoped(mem) char *name = symbol_display_name(subject->symbol);
		subject->function = profile_function(
			profile, profile_module(profile, subject->image->path, subject->image->build_id),
			subject->symbol->address, name);
	}
	return subject->function;
}

static void write_value(struct subject *subject, const struct argument_row *row, bool is_exact,
			struct profile *profile, int64_t run)
{
	int64_t number = (int64_t)row->key.values[0];
	int kind = row->key.kind == ROW_EXACT ? subject->parameter.kind : VALUE_OTHER;
	scoped(mem) char *shown = parameter_show(&subject->parameter, &row->key);
	struct sql_value value = sql_text(shown);
	if (kind == VALUE_SIGNED || (kind == VALUE_UNSIGNED && number >= 0))
		value = sql_integer(number);
	else if (kind == VALUE_FLOATING && isfinite(strtod(shown, NULL)))
		value = sql_real(strtod(shown, NULL));
	profile_write(profile, "INSERT INTO argument_value VALUES (?, ?, ?, ?, ?, ?)", run,
		      function_of(subject, profile), subject->name, value, row->calls, is_exact);
}

static const char *remark_on(const struct subject *subject, const struct argument_key *key)
{
	static const char *const groups[] = { NULL, "up to 25% larger", "up to twice as large", "any size" };
	bool is_query = subject->routine.recipe.form != OF_PLAN && key->values[3] == SHAPE_ONLY_A_QUERY;
	return is_query ? "workspace query" : groups[MIN(key->kind, ROW_OTHERS)];
}

static void write_shape(struct subject *subject, const struct argument_row *row, bool is_exact,
			double seconds_per_tick, struct profile *profile, int64_t run)
{
	const struct argument_key *key = &row->key;
	double calls = (double)row->calls, least[3], mean[3];
	for (int i = 0; i < 3; i++) {
		least[i] = key->kind < ROW_OTHERS ? (double)key->values[i] : NAN;
		mean[i] = key->kind == ROW_NEAR || key->kind == ROW_FAR ? (double)row->sums[i] / calls
									: least[i];
	}
	struct call_shape shape = shape_of(&subject->routine, least, key->values[3]);
	profile_write(profile, "INSERT INTO blas_call VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", run,
		      function_of(subject, profile), key->is_nested != 0, shape.m, shape.n, shape.k,
		      shape.batch, remark_on(subject, key), row->calls, MIN(row->timed, row->calls),
		      (double)row->ticks * seconds_per_tick,
		      calls * shape_of(&subject->routine, mean, key->values[3]).flops, is_exact);
}

static rows_t add_up_shards(const struct argument_table *table)
{
	enum { MOST_CALLS_BITS = 48 }; // so that sums cannot overflow
	scoped(map) struct map by_key = { 0 };
	uint32_t count = __atomic_load_n(&table->row_count, __ATOMIC_ACQUIRE);
	count = MIN(count, MOST_ARGUMENT_ROWS);
	rows_t sums = { ecalloc(count + 1, sizeof(struct argument_row)), .capacity = count + 1 };
	for (uint32_t i = 0; i < count; i++) {
		struct argument_row row = table->rows[i];
		if (!row.calls || row.calls >> MOST_CALLS_BITS)
			continue;
		row.key.shard = 0;
		struct map_entry *entry = map_insert(&by_key, hash_bytes(&row.key, sizeof(row.key)));
		if (!entry->number)
			entry->number = ++sums.count;
		struct argument_row *sum = &sums.items[entry->number - 1];
		sum->key = row.key;
		sum->calls += row.calls;
		sum->timed += row.timed;
		sum->ticks += row.ticks;
		for (int operand = 0; operand < OPERANDS; operand++)
			sum->sums[operand] += row.sums[operand];
	}
	return sums;
}

static bool is_exact(const struct argument_table *table, const struct argument_key *key)
{
	return !table->was_thinned[pace_number(key->is_shape, key->recipe)] ||
	       (key->is_shape &&
		shape_volume((union shape_recipe){ key->recipe }, key->values) >= LEAST_LARGE);
}

void subjects_write(struct subjects *subjects, const struct argument_table *table, double seconds_per_tick,
		    struct profile *profile, int64_t run)
{
	scoped(vec) rows_t rows = add_up_shards(table);
	profile_write(profile, "DELETE FROM argument_value");
	profile_write(profile, "DELETE FROM blas_call");
	LOCKED(&subjects->lock);
	vec_each (row, &rows) {
		struct subject *subject =
			map_pointer(&subjects->by_recipe, key_of(row->key.is_shape, row->key.recipe));
		if (subject && row->key.is_shape)
			write_shape(subject, row, is_exact(table, &row->key), seconds_per_tick, profile, run);
		else if (subject)
			write_value(subject, row, is_exact(table, &row->key), profile, run);
	}
}

void drop_subjects(struct subjects *subjects)
{
	drop_map_and_values(&subjects->by_recipe);
	drop_map(&subjects->routines);
}
