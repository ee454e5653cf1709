// Counts and times the calls of BLAS, LAPACK and FFTW by their sizes.
#include "target/agent/arguments.h"

enum { NOTE_ROW, NOTE_START, NOTE_OUTER_CALL, NOTE_OUTER_SUBJECT };
enum { CBLAS_RIGHT = 142, HIGHEST_RANK = 16, PLAN_ATTEMPTS = 8 };

// The routine is about to read its operands too, so a page that has held one before is not checked again.
static int64_t read_operand(struct peeker *peeker, uint64_t address, unsigned size)
{
	THREAD_LOCAL uint64_t *known = &this_thread()->shapes.readable_pages[address / PAGE % 4];
	if (*known && *known == (address & -PAGE))
		peeker->known_page = *known;
	uint64_t value = peek(peeker, address, size);
	if (!peeker->has_failed)
		*known = address & -PAGE;
	return size == 8 ? (int64_t)value : (int32_t)value;
}

// A library may have 64-bit integers without saying so in its names. Their low halves will do.
static void read_operands(struct call *call, struct peeker *peeker, uint64_t *values)
{
	union shape_recipe recipe = { call->detail };
	for (unsigned i = 0; i < OPERANDS; i++) {
		unsigned position = recipe.operands >> 4 * i & 15;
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

static struct argument_row *count_shape(struct call *call, bool is_nested)
{
	struct peeker peeker = peeker_for(call);
	uint64_t values[OPERANDS] = { 0 };
	read_shape(call, &peeker, values);
	struct argument_key key = { call->detail, true, peeker.has_failed ? ROW_UNREADABLE : ROW_EXACT,
				    is_nested };
	struct argument_row *row = row_for(&key, values);
	count_call(row, &peeker);
	for (int i = 0; row && key.kind != ROW_EXACT && i < OPERANDS; i++)
		add_to(&row->sums[i], values[i]);
	return row;
}

// They are an upper bound, since only some callers pass the lengths of strings, and a coroutine's stack may
// end sooner.
bool shape_fit_words(const struct call *call, unsigned *words)
{
	uint64_t next_page = ((uintptr_t)&call->return_address & -PAGE) + PAGE;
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

bool shape_before(struct call *call)
{
	union shape_recipe recipe = { call->detail };
	THREAD_LOCAL struct shape_thread *thread = &this_thread()->shapes;
	bool is_nested = thread->outer_call > (uintptr_t)call;
	// One interface of a routine may call the other.
	if (is_nested && thread->outer_subject == recipe.subject)
		return false;
	call->notes[NOTE_ROW] = shared_arguments->is_on ? (uintptr_t)count_shape(call, is_nested) : 0;
	call->notes[NOTE_OUTER_CALL] = is_nested ? thread->outer_call : 0;
	call->notes[NOTE_OUTER_SUBJECT] = thread->outer_subject;
	thread->outer_call = (uintptr_t)call;
	thread->outer_subject = recipe.subject;
	call->notes[NOTE_START] = shared_arguments->is_untimed ? 0 : ticks_now();
	return true;
}

void shape_after(struct call *call, uint64_t result)
{
	uint64_t start = call->notes[NOTE_START], end = start ? ticks_now() : 0;
	struct argument_row *row = (struct argument_row *)call->notes[NOTE_ROW];
	if (row && end > start) {
		add_to(&row->ticks, end - start);
		add_to(&row->timed, 1);
	}
	this_thread()->shapes.outer_call = call->notes[NOTE_OUTER_CALL];
	this_thread()->shapes.outer_subject = call->notes[NOTE_OUTER_SUBJECT];
	if (makes_plan((union shape_recipe){ call->detail }) && result) {
		struct peeker peeker = peeker_for(call);
		uint64_t values[OPERANDS] = { 0 };
		read_plan(call, &peeker, values);
		note_plan(result, values);
	}
}
