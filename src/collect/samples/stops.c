#include "collect/samples/stops.h"

#include <inttypes.h>
#include <math.h>

#include "base/log.h"
#include "collect/samples/thread_clock.h"
#include "collect/samples/visit.h"
#include "govern/sample_rates.h"

#define MOST_STRETCH 30
#define MEMORY_S 0.2
#define REMEMBERED_STOPS 50
#define PRIOR_STOPS 2
#define COVER_S 0.25 // of a thread's CPU time: if no stop comes in this, perf's samples count again
#define MOST_UNREAD_S 0.25
#define DEEP_FOR_S 1.0
#define KEPT_A_SAMPLE 0.95
#define ENOUGH_DEEP_SAMPLES 5 // of the last twenty or so

void stops_open(struct stops *stops, struct tracker *tracker)
{
	*stops = (struct stops){ tracker, rounds_start(tracker->session) };
}

void drop_stops(struct stops *stops)
{
	if (stops->rounds)
		rounds_stop(stops->rounds);
	drop_stop_records(&stops->records);
	*stops = (struct stops){ 0 };
}

void stops_take_over(struct stops *stops)
{
	stops->has_taken_over = true;
	rounds_visit_all(stops->rounds);
}

void stops_set_period(struct stops *stops, double period_s)
{
	if (!stops->rounds)
		return;
	const struct session *session = stops->tracker->session;
	bool is_free = !isnan(session->options->sample_hz) || !budget_is_limited(&session->budget);
	double dearness = (stops->cost_s / STANDARD_STOP_S + PRIOR_STOPS) / (stops->count + PRIOR_STOPS);
	double stretched = fmax(period_s * fmin(dearness, MOST_STRETCH), 1 / FASTEST_HZ);
	stops->period_s = period_s;
	rounds_set_period(stops->rounds, is_free || period_s == 0 ? period_s : stretched);
}

static void take_stop_records(struct stops *stops)
{
	struct stop_records *records = &stops->records;
	drop_stop_records(records);
	*records = rounds_take(stops->rounds);
	stops->delivered = 0;
	if (records->lost)
		tracker_lose(stops->tracker, records->lost);
	if (!records->stops)
		return;
	stops->bill.count += (double)records->stops;
	stops->bill.delay_s += records->delay_s;
	double saturation = budget_balance(&stops->tracker->session->budget).concurrency.saturation;
	double fading = exp(-(double)records->stops / REMEMBERED_STOPS);
	stops->cost_s = fading * stops->cost_s + records->delay_s + saturation * records->own_cpu_s;
	stops->count = fading * stops->count + (double)records->stops;
	LOG("stops", "%" PRId64 " for %zu records; each delays by %.0f us and takes tare %.0f us",
	    records->stops, records->list.count, 1e6 * records->delay_s / (double)records->stops,
	    1e6 * records->own_cpu_s / (double)records->stops);
	stops_set_period(stops, stops->period_s);
}

// It weighs all the CPU time since the thread's last stop, of which perf may have sampled some.
static void deliver_stack(struct stops *stops, struct sample sample)
{
	struct thread_clock *clock = map_pointer(&stops->tracker->clocks, sample.tid);
	if (!clock && !proc_is_running(sample.tid)) // Word of its end came first.
		return;
	if (clock) {
		sample.period = sample.weight -= clock->uncovered_s;
		clock->uncovered_s = 0;
		clock->cover_s = COVER_S;
		clock->runs_python |= sample.python != NULL;
	}
	if (sample.weight <= 0)
		return;
	sample.use = stops->has_taken_over ? FOR_ALL : FOR_STACKS;
	stops->bill.sampled_s += sample.weight;
	tracker_sample(stops->tracker, &sample);
}

static void deliver(struct stops *stops, struct stop_record *record)
{
	struct tracker *tracker = stops->tracker;
	const struct sample *sample = &record->sample;
	switch (record->kind) {
	case SEEN_TASK:
		if (!map_find(&tracker->clocks, sample->tid))
			tracker_start(tracker, sample->pid, sample->tid, record->creator, sample->time);
		break;
	case SEEN_NAME:
		tracker_rename(tracker, sample->pid, sample->tid, record->name, sample->time);
		break;
	case SEEN_EXEC:
		tracker_exec(tracker, sample->pid, record->name, sample->time);
		break;
	case SEEN_MAPPING:
		record->mapping.path = record->bytes;
		tracker_map(tracker, sample->pid, &record->mapping);
		break;
	case SEEN_END:
		tracker_miss_thread(tracker, sample->tid, sample->time);
		break;
	default:
		deliver_stack(stops, *sample);
	}
}

void stops_deliver(struct stops *stops, double until)
{
	for (bool has_taken = false; stops->rounds;) {
		struct stop_records *records = &stops->records;
		if (stops->delivered < records->list.count) {
			if (records->list.items[stops->delivered].sample.time > until)
				return;
			deliver(stops, &records->list.items[stops->delivered++]);
		} else if (has_taken) {
			return;
		} else {
			take_stop_records(stops);
			has_taken = true;
		}
	}
}

bool stops_cover(struct stops *stops, const struct sample *sample)
{
	struct thread_clock *clock = map_pointer(&stops->tracker->clocks, sample->tid);
	bool covers = clock && clock->cover_s > 0 &&
		      (!clock->deep_until || clock->runs_python || sample->time < clock->deep_until);
	if (covers)
		clock->cover_s -= sample->period;
	else if (clock)
		clock->uncovered_s += sample->weight;
	stops->covered_share += (covers - stops->covered_share) * fmin(sample->weight / MEMORY_S, 1);
	return covers;
}

static struct address_range mapping_around(pid_t tid, uint64_t address)
{
	scoped(mappings) struct mappings mappings = { 0 };
	error_free(proc_mappings(tid, &mappings));
	const struct mapping *mapping = mappings_at(&mappings, address);
	return mapping ? (struct address_range){ mapping->start, mapping->end } : (struct address_range){ 0 };
}

// Stops are fewer and dearer than perf's samples, so a thread gets them only while it loses many callers.
static void note_depth(struct stops *stops, const struct sample *sample, const struct call_stack *stack)
{
	struct thread_clock *clock = map_pointer(&stops->tracker->clocks, sample->tid);
	if (!clock || !isnan(stops->tracker->session->options->sample_hz))
		return;
	size_t usual = stops->has_taken_over || sample->python ? VISIT_STACK_SIZE : DEEPEST_STACK_SIZE;
	bool is_deep = stack->reach > usual && (stack->truncated || clock->deep_until > sample->time);
	clock->deep_samples = KEPT_A_SAMPLE * clock->deep_samples + is_deep;
	if (!is_deep || clock->deep_samples < ENOUGH_DEEP_SAMPLES ||
	    sample->time < clock->deep_until - DEEP_FOR_S / 2)
		return;
	clock->deep_until = sample->time + DEEP_FOR_S;
	if (sample->stack.start < clock->stack.start || sample->stack.start >= clock->stack.end)
		clock->stack = mapping_around(sample->tid, sample->stack.start);
	rounds_note_deep(stops->rounds, sample->pid, sample->tid, clock->stack, clock->deep_until);
}

// With no Python frames to show, the interpreter's own are better than none.
static void note_python(struct stops *stops, const struct sample *sample, const struct call_stack *stack)
{
	struct session *session = stops->tracker->session;
	if (!sample->python)
		rounds_note_python(stops->rounds, sample->pid, stack->python);
	stops->has_read |= sample->python != NULL;
	stops->unread_s += sample->weight;
	bool is_in_vain = !stops->has_read && stops->unread_s > MOST_UNREAD_S;
	if (is_in_vain && !session->unwinder.shows_interpreter)
		session_notice(session,
			       "stacks show the interpreter's C functions, not Python's: its processes end "
			       "too soon to be read, or may not be traced; see 'tare doctor'");
	session->unwinder.shows_interpreter = is_in_vain || session->options->shows_interpreter;
}

void stops_note_stack(struct stops *stops, const struct sample *sample, const struct call_stack *stack)
{
	if (!stops->rounds)
		return;
	note_depth(stops, sample, stack);
	if (stack->python)
		note_python(stops, sample, stack);
}
