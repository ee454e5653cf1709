#include "collect/samples/stops.h"

#include <inttypes.h>
#include <math.h>

#include "base/log.h"
#include "collect/samples/thread_clock.h"
#include "collect/samples/tracker.h"
#include "govern/ladder.h"

#define MOST_STRETCH 30
#define MEMORY_S 0.2
#define REMEMBERED_STOPS 50
#define PRIOR_STOPS 2
#define COVER_S 0.25 // of a thread's CPU time: if no stop comes in this, perf's samples count again
#define MOST_UNREAD_S 0.25

void stops_open(struct stops *stops, struct tracker *tracker)
{
	*stops = (struct stops){ tracker, rounds_start(tracker->session) };
}

void drop_stops(struct stops *stops)
{
	if (stops->rounds)
		rounds_stop(stops->rounds);
	drop_sightings(&stops->sightings);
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

static void take_sightings(struct stops *stops)
{
	struct sightings *sightings = &stops->sightings;
	drop_sightings(sightings);
	*sightings = rounds_take(stops->rounds);
	stops->delivered = 0;
	if (sightings->lost)
		tracker_lose(stops->tracker, sightings->lost);
	if (!sightings->stops)
		return;
	stops->bill.count += (double)sightings->stops;
	stops->bill.delay_s += sightings->delay_s;
	double fullness = budget_balance(&stops->tracker->session->budget).crowd.fullness;
	double fading = exp(-(double)sightings->stops / REMEMBERED_STOPS);
	stops->cost_s = fading * stops->cost_s + sightings->delay_s + fullness * sightings->own_cpu_s;
	stops->count = fading * stops->count + (double)sightings->stops;
	LOG("stops", "%" PRId64 " for %zu sightings; each delays by %.0f us and takes tare %.0f us",
	    sightings->stops, sightings->list.count, 1e6 * sightings->delay_s / (double)sightings->stops,
	    1e6 * sightings->own_cpu_s / (double)sightings->stops);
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
	}
	if (sample.weight <= 0)
		return;
	sample.use = stops->has_taken_over ? FOR_ALL : FOR_STACKS;
	stops->bill.sampled_s += sample.weight;
	tracker_sample(stops->tracker, &sample);
}

static void deliver(struct stops *stops, struct sighting *sighting)
{
	struct tracker *tracker = stops->tracker;
	const struct sample *sample = &sighting->sample;
	switch (sighting->kind) {
	case SEEN_TASK:
		if (!map_find(&tracker->clocks, sample->tid))
			tracker_start(tracker, sample->pid, sample->tid, sighting->creator, sample->time);
		break;
	case SEEN_NAME:
		tracker_rename(tracker, sample->pid, sample->tid, sighting->name, sample->time);
		break;
	case SEEN_EXEC:
		tracker_exec(tracker, sample->pid, sighting->name, sample->time);
		break;
	case SEEN_MAPPING:
		sighting->mapping.path = sighting->bytes;
		tracker_map(tracker, sample->pid, &sighting->mapping);
		break;
	case SEEN_END:
		tracker_end_thread(tracker, sample->tid, sample->time);
		break;
	default:
		deliver_stack(stops, *sample);
	}
}

void stops_deliver(struct stops *stops, double until)
{
	for (bool has_taken = false; stops->rounds;) {
		struct sightings *sightings = &stops->sightings;
		if (stops->delivered < sightings->list.count) {
			if (sightings->list.items[stops->delivered].sample.time > until)
				return;
			deliver(stops, &sightings->list.items[stops->delivered++]);
		} else if (has_taken) {
			return;
		} else {
			take_sightings(stops);
			has_taken = true;
		}
	}
}

bool stops_cover(struct stops *stops, const struct sample *sample)
{
	struct thread_clock *clock = map_pointer(&stops->tracker->clocks, sample->tid);
	bool covers = clock && clock->cover_s > 0;
	if (covers)
		clock->cover_s -= sample->period;
	else if (clock)
		clock->uncovered_s += sample->weight;
	stops->covered_share += (covers - stops->covered_share) * fmin(sample->weight / MEMORY_S, 1);
	return covers;
}

// With no Python frames to show, the interpreter's own are better than none.
void stops_note_stack(struct stops *stops, const struct sample *sample, const struct call_stack *stack)
{
	if (!stack->python || !stops->rounds)
		return;
	struct session *session = stops->tracker->session;
	if (!sample->python)
		rounds_note_python(stops->rounds, sample->pid, stack->python);
	stops->has_read |= sample->python != NULL;
	stops->unread_s += sample->weight;
	bool is_in_vain = !stops->has_read && stops->unread_s > MOST_UNREAD_S;
	if (is_in_vain && !session->atlas.shows_interpreter)
		session_notice(session,
			       "stacks show the interpreter's C functions, not Python's: its processes end "
			       "too soon to be read, or may not be traced; see 'tare doctor'");
	session->atlas.shows_interpreter = is_in_vain || session->options->shows_interpreter;
}
