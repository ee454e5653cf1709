// Thins the counting of calls by their arguments, once a thread has used up its share of the budget.
#include "target/agent/arguments.h"

enum {
	ALWAYS_COUNTED = 1000, // of a thread's calls of one function
	CALLS_TO_A_GAP = 64,   // so far, at least: the last gap is never made up for
	LONGEST_MEAN_GAP = 1024,
	ADVANCE_NS = 4000000, // of counting, on the budget to come
	MOST_SAVED_NS = 20000000,
	DEBT_PAID_IN = 256, // counted calls
};

void count_call(struct argument_row *row, uint32_t weight, uint64_t cost_ns)
{
	add_to(row ? &row->calls : &shared_arguments->lost, weight);
	if (row)
		add_to(&row->cost_ns, cost_ns);
}

static uint64_t at_least(uint64_t value, uint64_t least)
{
	return value > least ? value : least;
}

static uint64_t at_most(uint64_t value, uint64_t most)
{
	return value < most ? value : most;
}

// By how many nanoseconds the thread's counting is ahead of its budget.
static int64_t run_into_debt(uint64_t now, uint64_t rest, uint64_t cost_ns)
{
	THREAD_LOCAL struct shape_thread *own = &this_thread()->shapes;
	uint64_t from = at_least(own->paid_until, this_thread()->start_ticks);
	uint64_t paid_ns = now > from ? (now - from) / rest : 0;
	own->paid_until = from + paid_ns * rest;
	int64_t debt_ns = own->debt_ns + (int64_t)(cost_ns - paid_ns);
	own->debt_ns = debt_ns > -MOST_SAVED_NS ? debt_ns : -MOST_SAVED_NS;
	return own->debt_ns - ADVANCE_NS;
}

// The debt grows until the gaps of all the thread's hot functions are long enough. A gap is random, lest it
// fall in step with the program.
static uint32_t next_gap(pace_t *pace, uint32_t weight, uint64_t cost_ns)
{
	uint64_t rest = shared_arguments->rest_ticks;
	if (rest && pace->calls == ALWAYS_COUNTED && !this_thread()->address)
		leave_scratch();
	bool may_thin =
		rest && pace->calls > ALWAYS_COUNTED && this_thread()->address && !this_thread()->shared;
	uint64_t now = may_thin ? ticks_now() : 0;
	if (!now)
		return 0;
	uint64_t since = now - pace->counted_at;
	pace->counted_at = now;
	int64_t debt_ns = run_into_debt(now, rest, cost_ns);
	if (debt_ns <= 0)
		return 0;
	uint64_t apart = (cost_ns + debt_ns / DEBT_PAID_IN) * rest;
	uint64_t mean = at_most(apart * weight / (since + 1), pace->calls / CALLS_TO_A_GAP);
	return (now * 0x9e3779b97f4a7c15 >> 32) * (2 * mean + 1) >> 32;
}

uint32_t count_paced_call(struct argument_row *row, uint32_t number, uint64_t cost_ns)
{
	pace_t *pace = own_pace(number);
	uint32_t weight = pace->gap + 1;
	count_call(row, weight, cost_ns + (uint64_t)pace->gap * FILTER_NS + (uint64_t)pace->passes * PASS_NS);
	pace->calls = at_most(pace->calls + weight, (uint64_t)LONGEST_MEAN_GAP * CALLS_TO_A_GAP);
	uint32_t gap = next_gap(pace, weight, cost_ns);
	pace->passes = 0;
	pace->left = pace->gap = gap;
	if (gap && !shared_arguments->was_thinned[number])
		shared_arguments->was_thinned[number] = true;
	return weight;
}
