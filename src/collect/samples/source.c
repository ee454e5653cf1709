// Call stacks by sampling:
//
//   sampler --> tracker --> walk --> tally --> profile
//      ^           |
//      +- governor +
#include <math.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/thread.h"
#include "base/units.h"
#include "collect/perf/access.h"
#include "collect/samples/caveats.h"
#include "collect/samples/hot_lines.h"
#include "collect/samples/unseen.h"

#define STARTING_S 0.003
#define TICK_S 0.025
#define FIRST_TICK_S 0.002  // the fastest rate can double the time of threads that keep waking each other
#define SETTLED_TICK_S 0.06 // with nothing to steer
#define SETTLED_AFTER_S 0.25
#define SLOWEST_REVIEW_S 1.0
#define REVIEW_SHARE 0.003 // of a core: reading every thread's clock and turning channels takes time too
#define WINDOW_REVIEW_SHARE 0.2
#define HIGHEST_HZ 20000
#define LOWEST_HZ 0.01

struct samples {
	struct session *session;
	struct tracker tracker;
	struct stops stops;
	struct governor governor;
	struct cpu_split split;
	struct timer tick;
	double may_tick_from;
	double started_at, begun_at, reviewed_at, next_review, review_cpu_s;
	bool attached, begun;

	pthread_t waker;
	int awake; // readable once the kernel's perf events are, or -1
	struct timer joining;
};

static const struct sampler *const samplers[] = { &perf_sampler, &timer_sampler };

static struct error *choose_sampler(const struct record_options *options, const struct sampler **sampler)
{
	if (options->sample_hz > HIGHEST_HZ || (options->sample_hz > 0 && options->sample_hz < LOWEST_HZ))
		return error_new("-F takes a rate from %g to %d Hz, or 0", LOWEST_HZ, HIGHEST_HZ);
	const char *name =
		options->sampler
			?: (options->sample_hz != 0 && perf_is_refused() ? &timer_sampler : &perf_sampler)
				   ->name;
	for (size_t i = 0; i < COUNT_OF(samplers); i++)
		if (!strcmp(name, samplers[i]->name)) {
			*sampler = samplers[i];
			return NULL;
		}
	return error_new("there is no sampler '%s'; choose perf or timer", options->sampler);
}

static struct error *open_samples(struct session *session, void **state)
{
	const struct sampler *sampler = &perf_sampler;
	TRY(choose_sampler(session->options, &sampler));
	if (session->options->sample_hz == 0)
		return NULL;
	struct samples *samples = *state = ecalloc(1, sizeof(*samples));
	samples->session = session;
	samples->awake = -1;
	tracker_init(&samples->tracker, session);
	stops_open(&samples->stops, &samples->tracker);
	samples->governor = (struct governor){ .sampler = sampler,
					       .tracker = &samples->tracker,
					       .stops = &samples->stops };
	return sampler->open(&samples->tracker, &samples->stops, &samples->governor.sampler_state);
}

static void close_sampler(struct governor *governor)
{
	if (governor->sampler_state)
		governor->sampler->close(take(governor->sampler_state));
	stops_set_period(governor->stops, 0);
}

static void attach_sampler(struct samples *samples, bool is_running)
{
	struct session *session = samples->session;
	struct governor *governor = &samples->governor;
	scoped(error) struct error *refusal =
		governor->sampler->prepare(governor->sampler_state, &governor->abilities)
			?: governor_attach(governor, is_running);
	if (refusal) {
		session_notice(session, "no call stacks: %s; see 'tare doctor'", error_message(refusal));
		close_sampler(&samples->governor);
		session->is_sampled = false;
		return;
	}
	samples->attached = true;
	unseen_read_split(&samples->split, session);
	tracker_read_clocks(&samples->tracker, 0);
	samples->tracker.activity = (struct thread_activity){ 0 };
	samples->begun = session->options->delay <= 0;
	samples->begun_at = samples->reviewed_at = samples->governor.charged_until = session_time(session);
	samples->tick.due = clock_now() + FIRST_TICK_S;
}

static void *wake_kernel(void *state)
{
	perf_refusal();
	eventfd_write(((struct samples *)state)->awake, 1);
	return NULL;
}

static void stop_waiting(struct samples *samples)
{
	if (samples->awake < 0)
		return;
	pthread_join(samples->waker, NULL);
	loop_unwatch(&samples->session->loop, samples->awake);
	close(take_fd(&samples->awake));
}

static void join_program(void *state)
{
	session_drain_events(((struct samples *)state)->session);
	attach_sampler(state, true);
}

// Mapping the rings holds up tare's other threads, which a program that is just starting waits for.
static void on_awake(void *state)
{
	struct samples *samples = state;
	stop_waiting(samples);
	samples->joining.due = fmax(clock_now(), samples->started_at + STARTING_S);
}

static void tick(void *context);

// The machine's first perf event waits up to 15 ms for the kernel to rewrite its scheduler. Under a budget
// the program does not wait for that.
static struct error *attach(void *state)
{
	struct samples *samples = state;
	struct session *session = samples->session;
	const struct record_options *options = session->options;
	session->is_sampled = true;
	samples->tick = (struct timer){ 0, tick, samples };
	samples->joining = (struct timer){ 0, join_program, samples };
	loop_add_timer(&session->loop, &samples->tick);
	loop_add_timer(&session->loop, &samples->joining);
	tracker_adopt(&samples->tracker);
	bool is_hurried = !options->pid && samples->governor.sampler == &perf_sampler &&
			  isnan(options->sample_hz) && !session->counters.count &&
			  budget_is_limited(&session->budget);
	samples->awake = is_hurried ? eventfd(0, EFD_CLOEXEC) : -1;
	if (samples->awake >= 0 && thread_start(&samples->waker, wake_kernel, samples))
		close(take_fd(&samples->awake));
	if (samples->awake >= 0)
		loop_watch(&session->loop, samples->awake, on_awake, samples);
	else
		attach_sampler(samples, options->pid != 0);
	return NULL;
}

static void drain(struct samples *samples)
{
	struct governor *governor = &samples->governor;
	if (!governor->sampler_state)
		return;
	double before = clock_own_cpu();
	double now = session_time(samples->session);
	governor->sampler->drain(governor->sampler_state);
	stops_deliver(&samples->stops, now);
	governor->own_cpu_s += clock_own_cpu() - before;
}

static void catch_up(void *state)
{
	struct samples *samples = state;
	if (samples->attached)
		drain(samples);
}

static void review(struct samples *samples, double now)
{
	double before = clock_own_cpu();
	if (!samples->begun) {
		tracker_reset_clocks(&samples->tracker);
		samples->begun_at = now;
	}
	samples->begun = true;
	tracker_read_clocks(&samples->tracker, 0);
	governor_charge(&samples->governor);
	samples->review_cpu_s += (clock_own_cpu() - before - samples->review_cpu_s) / 4;
	governor_steer(&samples->governor, now - samples->reviewed_at);
	samples->reviewed_at = now;
	double share = governor_window_left(&samples->governor) > 0 ? WINDOW_REVIEW_SHARE : REVIEW_SHARE;
	samples->next_review = now + fmin(fmin(samples->review_cpu_s / share, SLOWEST_REVIEW_S),
					  (now - samples->begun_at) / 2);
}

static double tick_period(const struct governor *governor, double age)
{
	if (governor->is_free && age > SETTLED_AFTER_S)
		return SETTLED_TICK_S;
	double window_s = governor_window_left(governor);
	return fmin(fmax(age / 2, FIRST_TICK_S), window_s > 0 ? window_s : TICK_S);
}

// However slow, sampling costs something for as long as any of its events is open.
static bool has_spent_cap(struct samples *samples)
{
	struct session *session = samples->session;
	if (samples->governor.is_free || !budget_is_spent(&session->budget))
		return false;
	close_sampler(&samples->governor);
	samples->tick.due = 0;
	session_notice(session, "--max-cost was spent after %s, and no samples were taken from then on",
		       format_duration(session_time(session)).text);
	return true;
}

static void tick(void *context)
{
	struct samples *samples = context;
	drain(samples);
	if (has_spent_cap(samples))
		return;
	double now = session_time(samples->session), wait = samples->session->options->delay - now;
	if (wait <= 0 && now >= samples->next_review)
		review(samples, now);
	double pause =
		wait > 0 ? fmin(wait, TICK_S) : tick_period(&samples->governor, now - samples->begun_at);
	samples->tick.due = clock_now() + pause;
	samples->may_tick_from = samples->tick.due - (samples->governor.hold == BURSTING ? 0 : pause / 2);
}

static void on_task_event(void *state, enum task_event event, struct thread *thread)
{
	struct samples *samples = state;
	struct tracker *tracker = &samples->tracker;
	if (samples->started_at == 0)
		samples->started_at = clock_now();
	if (!samples->attached)
		return;
	pid_t pid = thread->process->pid;
	if ((event == PROCESS_EXECUTED || event == MODULE_LEAVING) && !tracker->tells_mappings) {
		drain(samples);
		tracker_read_mappings(tracker, pid);
	} else if (event == PROCESS_LEAVING) {
		drain(samples);
		tracker_read_clocks(tracker, pid);
	} else if (event == PROCESS_ENDED) {
		drain(samples);
		tracker_end_process(tracker, thread->process, session_time(samples->session));
	}
}

static void on_sample(void *state, const struct sample *sample, const struct call_stack *stack)
{
	if (sample->use != FOR_PROBES)
		stops_note_stack(&((struct samples *)state)->stops, sample, stack);
}

static void beat(void *state)
{
	struct samples *samples = state;
	if (!samples->attached || !samples->governor.sampler_state)
		return;
	if (samples->session->ended_at > 0)
		governor_charge(&samples->governor);
	else if (clock_now() >= samples->may_tick_from)
		tick(samples); // Waking up costs tare more than what it does then.
}

// The clocks among the counters need no samples of their own.
static void write_clock_counters(struct session *session)
{
	vec_each (counter, &session->counters)
		if (event_is_clock(&(*counter)->event))
			profile_write(
				session->profile,
				"REPLACE INTO counter_function SELECT run, ?, function, 1000 * self_us, "
				"1000 * total_us, 0 FROM sample_function",
				(*counter)->id);
}

static void flush(void *state, bool last)
{
	struct samples *samples = state;
	struct session *session = samples->session;
	struct stack_tally *tally = &samples->tracker.tally;
	if (!samples->attached)
		return;
	drain(samples);
	tracker_flush(&samples->tracker, last);
	unseen_read_split(&samples->split, session);
	if (last)
		unseen_write(&samples->governor, &samples->split);
	profile_write(session->profile, "REPLACE INTO sample_run VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		      session->run, samples->governor.sampler->name, samples->governor.abilities.sees_kernel,
		      tally->samples, tally->sampled_s, tally->truncated, samples->tracker.lost,
		      tally->overhead_s);
	write_clock_counters(session);
	if (!last)
		return;
	bool has_lasted = samples->governor.sampler_state;
	close_sampler(&samples->governor);
	drop_stops(&samples->stops);
	samples->attached = false;
	hot_lines_write(tally);
	if (has_lasted)
		caveats_tell(&samples->governor);
}

static void close_samples(void *state)
{
	struct samples *samples = state;
	stop_waiting(samples);
	close_sampler(&samples->governor);
	drop_governor(&samples->governor);
	drop_map(&samples->split.last);
	drop_stops(&samples->stops);
	drop_tracker(&samples->tracker);
	free(samples);
}

const struct source samples_source = {
	.name = "samples",
	.open = open_samples,
	.attach = attach,
	.task_event = on_task_event,
	.catch_up = catch_up,
	.sampled = on_sample,
	.beat = beat,
	.flush = flush,
	.close = close_samples,
};
