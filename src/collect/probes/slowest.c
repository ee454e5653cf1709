#include "collect/probes/slowest.h"

#include <math.h>

enum { KEPT_CALLS = 20 }; // of each function

struct kept_call {
	int64_t row;
	pid_t tid;
	double start, end;
};

struct ranking {
	struct kept_call calls[KEPT_CALLS]; // the longest first; unused ones are zero
};

static double length_of(const struct kept_call *call)
{
	return call->end - call->start;
}

double slowest_bar(const struct slowest *slowest, int64_t function)
{
	const struct ranking *ranking = map_pointer(&slowest->by_function, function);
	return ranking ? length_of(&ranking->calls[KEPT_CALLS - 1]) : 0;
}

static int64_t write_call(struct profile *profile, const struct slow_call *call,
			  const struct thread_history *history)
{
	int64_t callers = call->callers;
	scoped(vec) call_parts_t parts = thread_history_explain(history, profile, call->span, &callers);
	int64_t row = profile_write(profile, "INSERT INTO slow_call VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
				    call->thread->id, call->thread->tid, call->span.function, sql_id(callers),
				    call->span.start, call->span.end - call->span.start,
				    call->is_timed ? NAN : call->low_s, call->is_timed ? NAN : call->high_s,
				    !call->is_unfinished);
	for (size_t i = 0; i < parts.count; i++)
		profile_write(profile, "INSERT INTO slow_call_part VALUES (?, ?, ?, ?, ?)", row, i,
			      parts.items[i].state, sql_id(parts.items[i].stack), parts.items[i].seconds);
	return row;
}

void slowest_offer(struct slowest *slowest, const struct slow_call *call,
		   const struct thread_history *history)
{
	struct kept_call offered = { 0, call->thread->tid, call->span.start, call->span.end };
	if (!(length_of(&offered) > slowest_bar(slowest, call->span.function)))
		return;
	struct map_entry *entry = map_insert(&slowest->by_function, call->span.function);
	struct ranking *ranking = entry->pointer = entry->pointer ?: ecalloc(1, sizeof(*ranking));
	struct kept_call *calls = ranking->calls, *place = calls + KEPT_CALLS - 1;
	double middle = (offered.start + offered.end) / 2;
	for (const struct kept_call *kept = calls; kept <= place && !call->is_timed; kept++)
		if (kept->tid == offered.tid && kept->start <= middle && middle <= kept->end)
			return;
	if (place->row) {
		profile_write(slowest->profile, "DELETE FROM slow_call WHERE id = ?", place->row);
		profile_write(slowest->profile, "DELETE FROM slow_call_part WHERE call = ?", place->row);
	}
	for (; place > calls && length_of(place - 1) < length_of(&offered); place--)
		*place = place[-1];
	offered.row = write_call(slowest->profile, call, history);
	*place = offered;
}

void drop_slowest(struct slowest *slowest)
{
	drop_map_and_values(&slowest->by_function);
}
