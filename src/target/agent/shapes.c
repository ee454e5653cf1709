// Counts and times the calls of BLAS, LAPACK and FFTW by their sizes.
#include "target/agent/arguments.h"

enum { NOTE_ROW, NOTE_WEIGHT, NOTE_VOLUME, NOTE_START, NOTE_OUTER_CALL, NOTE_OUTER_RECIPE };
enum { BRIEF_TICKS = 1 << 15, LONG_TICKS = 1 << 18 };
enum { CBLAS_RIGHT = 142, HIGHEST_RANK = 16, PLAN_ATTEMPTS = 8 };

// The routine is about to read its operands too, so a page that has held one before is not checked again.
static int64_t read_operand(struct peeker *peeker, uint64_t address, unsigned size)
{
	THREAD_LOCAL uint64_t *known = &this_thread()->shapes.readable_pages[address / PAGE_SIZE % 4];
	if (*known && *known == (address & -PAGE_SIZE))
		peeker->known_page = *known;
	uint64_t value = peek(peeker, address, size);
	if (!peeker->has_failed)
		*known = address & -PAGE_SIZE;
	return size == 8 ? (int64_t)value : (int32_t)value;
}

// A library may have 64-bit integers without saying so in its names. Their low halves will do.
static void read_operands(struct call *call, struct peeker *peeker, uint64_t *values)
{
	union shape_recipe recipe = { call->detail };
	for (unsigned i = 0; i < OPERANDS; i++) {
		unsigned position = operand_position(recipe, i);
		if (!position)
			continue;
		bool is_side = i == OPERANDS - 1 && recipe.fourth_is_side;
		unsigned size = is_side ? 1 : recipe.form == BY_WIDE_REFERENCE ? 8 : 4;
		uint64_t argument = call_argument(call, position - 1);
		int64_t value =
			recipe.form == BY_VALUE ? (int32_t)argument : read_operand(peeker, argument, size);
		if (is_side)
			values[i] = value == CBLAS_RIGHT || (value | ' ') == 'r' ? SHAPE_ON_THE_RIGHT
										 : SHAPE_PLAIN;
		else if (i == OPERANDS - 1)
			values[i] = value == -1 ? SHAPE_ONLY_A_QUERY : SHAPE_PLAIN;
		else
			values[i] = value < 0 ? 0 : value;
	}
}

// All of FFTW's planners lead to one that takes (rank, sizes, count) or (rank, dimensions, rank, dimensions).
static void read_plan(struct call *call, struct peeker *peeker, uint64_t *values)
{
	unsigned operands = (union shape_recipe){ call->detail }.operands, step = operands % OF_REAL_DATA;
	unsigned size = step == PLANS_GURU64 ? 8 : 4, stride = step == PLANS_MANY ? size : 3 * size;
	for (uint32_t i = 0; i < (uint32_t)call_argument(call, 0) && i < HIGHEST_RANK; i++) {
		uint64_t length = read_operand(peeker, call_argument(call, 1) + (uint64_t)i * stride, size);
		values[i < 3 ? i : 2] = i < 3 ? length : values[2] * length;
	}
	uint32_t third = call_argument(call, 2);
	uint64_t count = step == PLANS_MANY ? third : 1;
	for (uint32_t i = 0; step != PLANS_MANY && i < third && i < HIGHEST_RANK; i++)
		count *= read_operand(peeker, call_argument(call, 3) + (uint64_t)i * stride, size);
	values[3] = 2 * count + operands / OF_REAL_DATA;
}

static struct plan_note *plan_slot(uint64_t plan, unsigned attempt)
{
	return &shared_arguments->plans[((plan * 0x9e3779b97f4a7c15 >> 40) + attempt) % PLAN_SLOTS];
}

static struct plan_note *find_plan(uint64_t plan)
{
	for (unsigned i = 0; i < PLAN_ATTEMPTS; i++)
		if (plan_slot(plan, i)->plan == plan && plan_slot(plan, i)->pid == (uint64_t)agent->pid)
			return plan_slot(plan, i);
	return NULL;
}

// A plan that has been crowded out is executed without a shape.
static void note_plan(uint64_t plan, const uint64_t *values)
{
	struct plan_note *note = find_plan(plan);
	for (unsigned i = 0; !note; i++)
		if (!plan_slot(plan, i)->plan || i == PLAN_ATTEMPTS - 1)
			note = plan_slot(plan, i);
	__atomic_store_n(&note->plan, 1, __ATOMIC_SEQ_CST);
	note->pid = agent->pid;
	for (int i = 0; i < OPERANDS; i++)
		((volatile uint64_t *)note->values)[i] = values[i];
	__atomic_store_n(&note->plan, plan, __ATOMIC_RELEASE);
}

static bool makes_plan(union shape_recipe recipe)
{
	return recipe.form == OF_PLAN && recipe.operands >= PLANS_MANY;
}

static void read_shape(struct call *call, struct peeker *peeker, uint64_t *values)
{
	union shape_recipe recipe = { call->detail };
	if (recipe.form != OF_PLAN) {
		read_operands(call, peeker, values);
	} else if (makes_plan(recipe)) {
		read_plan(call, peeker, values);
	} else {
		uint64_t plan = call_argument(call, 0);
		const struct plan_note *note = find_plan(
			recipe.operands == EXECUTES ? plan : (uint64_t)read_operand(peeker, plan, 8));
		for (int i = 0; note && i < OPERANDS; i++)
			values[i] = ((const volatile uint64_t *)note->values)[i];
	}
}

static uint64_t first_bits(uint64_t size, int count)
{
	int spare = size ? 64 - __builtin_clzll(size) - count : 0;
	return spare > 0 ? size >> spare << spare : size;
}

static struct argument_row *row_for(struct argument_key *key, const uint64_t *values)
{
	for (;; key->kind++) {
		int bits = key->kind == ROW_EXACT ? 64 : key->kind == ROW_NEAR ? 3 : 1;
		for (int i = 0; i < OPERANDS; i++)
			key->values[i] = key->kind >= ROW_OTHERS ? 0
					 : i == 3                ? values[i]
								 : first_bits(values[i], bits);
		struct argument_row *row = argument_row_for(key);
		if (row || key->kind >= ROW_OTHERS)
			return row;
	}
}

static void set_limit(pace_t *pace, uint64_t limit)
{
	pace->limit = limit;
	pace->filter_limit = pace->nests ? 0 : limit;
}

// The trampoline may read these without a check, as read_operand() does.
static void note_pages(struct call *call, pace_t *pace)
{
	union shape_recipe recipe = { call->detail };
	for (unsigned i = 0; recipe.form != OF_PLAN && i < SIZES; i++)
		if (operand_position(recipe, i))
			pace->pages[i] = call_argument(call, operand_position(recipe, i) - 1) & -PAGE_SIZE;
}

// Only calls that are as small as brief ones are thinned, so that no large one is missed or multiplied. False
// if this one is let pass.
static bool count_shape(struct call *call, bool is_nested)
{
	union shape_recipe recipe = { call->detail };
	struct peeker peeker = peeker_for(call);
	uint64_t values[OPERANDS] = { 0 };
	read_shape(call, &peeker, values);
	uint32_t number = pace_number(true, call->detail), weight = 1;
	bool is_work = !peeker.has_failed && !makes_plan(recipe) &&
		       (recipe.form == OF_PLAN || values[SIZES] != SHAPE_ONLY_A_QUERY);
	uint64_t volume = shape_volume(recipe, values), cost_ns = SHAPE_NS + peeker.checks * CHECK_NS;
	bool is_small = !peeker.has_failed && volume < own_pace(number)->limit;
	if (is_small)
		note_pages(call, own_pace(number));
	if (is_small && pace_lets_pass(own_pace(number)))
		return false;
	struct argument_key key = { call->detail, true, peeker.has_failed ? ROW_UNREADABLE : ROW_EXACT,
				    is_nested };
	struct argument_row *row = row_for(&key, values);
	if (is_small)
		weight = count_paced_call(row, number, cost_ns);
	else
		count_call(row, weight, cost_ns);
	for (int i = 0; row && key.kind != ROW_EXACT && i < OPERANDS; i++)
		add_to(&row->sums[i], values[i] * weight);
	call->notes[NOTE_ROW] = (uintptr_t)row;
	call->notes[NOTE_WEIGHT] = weight;
	call->notes[NOTE_VOLUME] = is_work ? volume : LEAST_LARGE;
	return true;
}

// They are an upper bound, since only some callers pass the lengths of strings, and a coroutine's stack may
// end sooner.
bool shape_fit_words(const struct call *call, unsigned *words)
{
	uint64_t next_page = ((uintptr_t)&call->return_address & -PAGE_SIZE) + PAGE_SIZE;
	unsigned in_page = (next_page - (uintptr_t)call->stack_arguments) / sizeof(uint64_t);
	if (*words <= in_page)
		return true;
	if (agent->sandboxed) {
		add_to(&shared_arguments->lost, 1);
		return false;
	}
	if (!is_readable((const void *)next_page))
		*words = in_page;
	return true;
}

// Gives whether it is just another interface of the same routine.
static bool note_nesting(union shape_recipe outer, union shape_recipe inner)
{
	pace_t *pace = own_pace(pace_number(true, outer.bits));
	pace->nests = true;
	pace->filter_limit = 0;
	pace = own_pace(pace_number(true, inner.bits));
	if (outer.subject == inner.subject && pace->left < 0) // It ends a gap, which then stands for nothing.
		pace->left = pace->gap;
	return outer.subject == inner.subject;
}

bool shape_before(struct call *call)
{
	union shape_recipe recipe = { call->detail };
	THREAD_LOCAL struct shape_thread *thread = &this_thread()->shapes;
	bool is_nested = thread->outer_call > (uintptr_t)call;
	if (is_nested && note_nesting((union shape_recipe){ thread->outer_recipe }, recipe))
		return false;
	call->notes[NOTE_ROW] = 0;
	if (shared_arguments->is_on && !count_shape(call, is_nested) &&
	    !own_pace(pace_number(true, recipe.bits))->nests)
		return false;
	call->notes[NOTE_OUTER_CALL] = is_nested ? thread->outer_call : 0;
	call->notes[NOTE_OUTER_RECIPE] = thread->outer_recipe;
	thread->outer_call = (uintptr_t)call;
	thread->outer_recipe = recipe.bits;
	call->notes[NOTE_START] = call->notes[NOTE_ROW] ? ticks_now() : 0;
	return true;
}

// A small call that took long was rather interrupted, and must not be multiplied.
static void add_time(struct call *call, uint64_t ticks)
{
	struct argument_row *row = (struct argument_row *)call->notes[NOTE_ROW];
	uint64_t weight = call->notes[NOTE_WEIGHT], volume = call->notes[NOTE_VOLUME];
	pace_t *pace = own_pace(pace_number(true, call->detail));
	if (ticks < BRIEF_TICKS && volume >= pace->limit && volume < LEAST_LARGE)
		set_limit(pace, volume + 1);
	else if (ticks > LONG_TICKS && volume < pace->limit)
		set_limit(pace, volume);
	if (shared_arguments->is_untimed || (weight > 1 && ticks > LONG_TICKS))
		return;
	add_to(&row->ticks, ticks * weight);
	add_to(&row->timed, weight);
}

void shape_after(struct call *call, uint64_t result)
{
	uint64_t start = call->notes[NOTE_START], end = start ? ticks_now() : 0;
	if (end > start)
		add_time(call, end - start);
	this_thread()->shapes.outer_call = call->notes[NOTE_OUTER_CALL];
	this_thread()->shapes.outer_recipe = call->notes[NOTE_OUTER_RECIPE];
	if (makes_plan((union shape_recipe){ call->detail }) && result) {
		struct peeker peeker = peeker_for(call);
		uint64_t values[OPERANDS] = { 0 };
		read_plan(call, &peeker, values);
		note_plan(result, values);
	}
}
