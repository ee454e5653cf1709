#include "collect/probes/thread_history.h"

#include <math.h>
#include <string.h>

#include "base/random.h"

#define SHORTEST_BY_CLOCKS_S 0.001 // they are read too seldom to say anything of a shorter call
#define MAIN_SHARE 0.67            // of a callee's time, for what it calls in turn to be named too

enum { MOST_MOMENTS = 512, MOST_PARTS = 8 };

static void halve_older(moments_t *moments, uint64_t *random)
{
	struct moment *items = moments->items;
	for (size_t i = 0; i < MOST_MOMENTS / 4; i++) {
		struct moment first = items[2 * i], second = items[2 * i + 1];
		double seconds = first.seconds + second.seconds;
		items[i] = (struct moment){ first.start, second.end, seconds,
					    random_unit(random) * seconds < first.seconds ? first.stack
											  : second.stack };
	}
	memmove(items + MOST_MOMENTS / 4, items + MOST_MOMENTS / 2, MOST_MOMENTS / 2 * sizeof(*items));
	moments->count -= MOST_MOMENTS / 4;
}

static void add(struct thread_history *history, moments_t *moments, struct moment moment)
{
	if (moments->count == MOST_MOMENTS)
		halve_older(moments, &history->random);
	vec_push(moments, moment);
}

void thread_history_add_sample(struct thread_history *history, double time, double period, int64_t stack)
{
	if (!history->sampled.count || time > history->sampled.items[history->sampled.count - 1].end)
		add(history, &history->sampled, (struct moment){ time, time, period, stack });
}

void thread_history_add_look(struct thread_history *history, const struct look *look)
{
	struct moment *wait =
		history->is_blocked ? &history->blocked.items[history->blocked.count - 1] : NULL;
	if (wait) {
		wait->seconds += look->is_same ? look->time - look->from : look->edge_s;
		wait->end = look->is_same ? look->time : wait->end;
	}
	if (look->is_same)
		return;
	if ((history->is_blocked = look->stack))
		add(history, &history->blocked,
		    (struct moment){ look->time, look->time, look->edge_s, look->stack });
	if (look->ready_s > 0) // It is counted when it ends.
		add(history, &history->ready,
		    (struct moment){ look->from - look->ready_s, look->time, look->ready_s });
	if (look->on_cpu_s > 0)
		add(history, &history->on_cpu, (struct moment){ look->from, look->time, look->on_cpu_s });
}

void thread_history_add_stall(struct thread_history *history, double time, double seconds, int64_t stack)
{
	add(history, &history->stalled, (struct moment){ time, time, seconds, stack });
}

void drop_thread_history(struct thread_history *history)
{
	vec_free(&history->sampled);
	vec_free(&history->blocked);
	vec_free(&history->stalled);
	vec_free(&history->ready);
	vec_free(&history->on_cpu);
}

// The rows of a stack from the function's outermost call inwards; none if it is not on the stack.
struct path {
	VEC(int64_t) rows;
	double seconds;
};

static struct path path_within(struct profile *profile, int64_t stack, int64_t function)
{
	scoped(vec) VEC(int64_t) upwards = { 0 };
	size_t length = 0;
	while (stack) {
		int64_t link = profile_write(
			profile, "SELECT coalesce(parent, 0) << 32 | function FROM stack WHERE id = ?",
			stack);
		vec_push(&upwards, stack);
		length = (uint32_t)link == function ? upwards.count : length;
		stack = link >> 32;
	}
	struct path path = { 0 };
	while (length)
		vec_push(&path.rows, upwards.items[--length]);
	return path;
}

bool stack_row_holds(struct profile *profile, int64_t stack, int64_t function)
{
	struct path path = path_within(profile, stack, function);
	free(path.rows.items);
	return path.rows.count;
}

static bool overlaps(const struct moment *moment, struct call_span span)
{
	return moment->end >= span.start && moment->start <= span.end;
}

bool thread_history_find_end(const struct thread_history *history, struct profile *profile,
			     struct call_span span, double *low, double *high)
{
	*low = -INFINITY;
	*high = INFINITY;
	const moments_t *kinds[] = { &history->sampled, &history->blocked, &history->stalled };
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		for (size_t at = kinds[i]->count; at-- && kinds[i]->items[at].end >= span.start;) {
			const struct moment *moment = &kinds[i]->items[at];
			if (overlaps(moment, span) &&
			    stack_row_holds(profile, moment->stack, span.function)) {
				*low = fmax(*low, fmin(moment->end, span.end));
				break;
			}
		}
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		vec_each (moment, kinds[i])
			if (moment->start > *low && overlaps(moment, span))
				*high = fmin(*high, moment->start);
	return isfinite(*low);
}

typedef VEC(struct path) paths_t;

static void drop_paths(paths_t *paths)
{
	vec_each (path, paths)
		vec_free(&path->rows);
	vec_free(paths);
}

static paths_t paths_in(const moments_t *moments, struct profile *profile, struct call_span span)
{
	paths_t paths = { 0 };
	vec_each (moment, moments) {
		struct path path = overlaps(moment, span) ? path_within(profile, moment->stack, span.function)
							  : (struct path){ 0 };
		double length = moment->end - moment->start;
		double shared = fmin(moment->end, span.end) - fmax(moment->start, span.start);
		path.seconds = moment->seconds * (length > 0 ? shared / length : 1);
		if (path.rows.count)
			vec_push(&paths, path);
	}
	return paths;
}

static double seconds_of(const paths_t *paths)
{
	double seconds = 0;
	vec_each (path, paths)
		seconds += path->seconds;
	return seconds;
}

// Both series see the same waits.
static paths_t waits_in(const struct thread_history *history, struct profile *profile, struct call_span span)
{
	paths_t regular = paths_in(&history->blocked, profile, span),
		asked = paths_in(&history->stalled, profile, span);
	bool is_regular = seconds_of(&regular) >= seconds_of(&asked);
	drop_paths(is_regular ? &asked : &regular);
	return is_regular ? regular : asked;
}

// That much of a clock's time can lie within the call.
static double most_in(const moments_t *moments, struct call_span span)
{
	double seconds = 0;
	vec_each (moment, moments)
		if (overlaps(moment, span))
			seconds += fmin(moment->seconds,
					fmin(moment->end, span.end) - fmax(moment->start, span.start));
	return seconds;
}

static void add_part(call_parts_t *parts, struct call_part more)
{
	vec_each (part, parts)
		if (part->state == more.state && part->stack == more.stack) {
			part->seconds += more.seconds;
			return;
		}
	if (more.seconds > 0)
		vec_push(parts, more);
}

// Samples are gathered by the function's callees, each followed down for as long as one path has most of it.
static void add_running(call_parts_t *parts, const paths_t *paths, const char *state)
{
	scoped(map) struct map microseconds = { 0 };
	vec_each (path, paths)
		vec_each (row, &path->rows)
			map_insert(&microseconds, *row)->number += llround(1e6 * path->seconds);
	scoped(map) struct map deepest = { 0 }; // by callee
	vec_each (path, paths)
		for (size_t depth = 1; depth < path->rows.count; depth++) {
			int64_t callee = path->rows.items[1], row = path->rows.items[depth];
			uint64_t *known = &map_insert(&deepest, callee)->number;
			if ((double)map_find(&microseconds, row)->number >=
				    MAIN_SHARE * (double)map_find(&microseconds, callee)->number &&
			    (uint64_t)row > *known) // A child's row comes after its parent's.
				*known = row;
		}
	vec_each (path, paths)
		add_part(parts, (struct call_part){
					state,
					path->rows.count > 1
						? (int64_t)map_find(&deepest, path->rows.items[1])->number
						: path->rows.items[0],
					path->seconds });
}

static int by_seconds(const void *a, const void *b)
{
	return ORDER(((const struct call_part *)b)->seconds, ((const struct call_part *)a)->seconds);
}

call_parts_t thread_history_explain(const struct thread_history *history, struct profile *profile,
				    struct call_span span, int64_t *callers)
{
	static const char running[] = "running", blocked[] = "blocked", ready[] = "ready";
	scoped(paths) paths_t waits = waits_in(history, profile, span);
	scoped(paths) paths_t samples = paths_in(&history->sampled, profile, span);
	if (waits.count || samples.count)
		*callers = (waits.count ? waits.items : samples.items)->rows.items[0];
	call_parts_t parts = { 0 };
	vec_each (path, &waits)
		add_part(&parts, (struct call_part){ blocked, path->rows.items[path->rows.count - 1],
						     path->seconds });
	add_running(&parts, &samples, running);

	double length = span.end - span.start, seen = 0, sampled = 0;
	vec_each (part, &parts) {
		seen += part->seconds;
		sampled += part->state == running ? part->seconds : 0;
	}
	vec_each (part, &parts)
		part->seconds *= fmin(length / seen, 1);
	if (length >= SHORTEST_BY_CLOCKS_S && seen < length) {
		double ready_s = fmin(most_in(&history->ready, span), length - seen);
		add_part(&parts, (struct call_part){ ready, 0, ready_s });
		add_part(&parts, (struct call_part){ running, 0,
						     fmin(most_in(&history->on_cpu, span) - sampled,
							  length - seen - ready_s) });
	}
	vec_sort(&parts, by_seconds);
	// The rest keep only their state.
	call_parts_t kept = { 0 };
	for (size_t i = 0; i < parts.count; i++) {
		parts.items[i].stack = i < MOST_PARTS ? parts.items[i].stack : 0;
		add_part(&kept, parts.items[i]);
	}
	vec_free(&parts);
	return kept;
}
