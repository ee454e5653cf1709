// Call stacks by sampling:
//
//   sampler --> tracker --> walk --> tally --> profile
//      ^           |
//      +- governor +
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "collect/samples/caveats.h"
#include "collect/samples/hot_lines.h"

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
	struct governor governor;
	struct timer tick;
	double may_tick_from;
	double begun_at, reviewed_at, next_review, review_cpu_s;
	bool attached, ticking, begun;

	pthread_t preparer;
	bool is_preparing;
	struct error *refusal;
	double preparing_cpu_s;
};

static const struct sampler *const samplers[] = { &perf_sampler, &timer_sampler };

static double own_cpu(void)
{
	return clock_seconds(CLOCK_THREAD_CPUTIME_ID);
}

static struct error *choose_sampler(const struct record_options *options, const struct sampler **sampler)
{
	if (options->sample_hz > HIGHEST_HZ || (options->sample_hz > 0 && options->sample_hz < LOWEST_HZ))
		return error_new("-F takes a rate from %g to %d Hz, or 0", LOWEST_HZ, HIGHEST_HZ);
	for (size_t i = 0; i < COUNT_OF(samplers); i++)
		if (!options->sampler || !strcmp(options->sampler, samplers[i]->name)) {
			*sampler = samplers[i];
			return NULL;
		}
	return error_new("there is no sampler '%s'; choose perf or timer", options->sampler);
}

static struct error *open_samples(struct session *session, void **state)
{
	const struct sampler *sampler = &perf_sampler;
	TRY(choose_sampler(session->options, &sampler));
	if (session->options->sample_hz == 0) {
		if (session->options->keep_source)
			session_notice(session,
				       "--source keeps nothing with -F 0: samples tell which files are hot");
		return NULL;
	}
	struct samples *samples = *state = ecalloc(1, sizeof(*samples));
	samples->session = session;
	tracker_init(&samples->tracker, session);
	samples->governor = (struct governor){ .sampler = sampler, .tracker = &samples->tracker };
	return sampler->open(&samples->tracker, &samples->governor.sampler_state);
}

static void close_sampler(struct governor *governor)
{
	if (governor->sampler_state)
		governor->sampler->close(take(governor->sampler_state));
}

static void *prepare(void *state)
{
	struct samples *samples = state;
	struct governor *governor = &samples->governor;
	samples->refusal = governor->sampler->prepare(governor->sampler_state, &governor->abilities);
	samples->preparing_cpu_s = own_cpu();
	return NULL;
}

static void attach_sampler(struct samples *samples, bool is_running)
{
	struct session *session = samples->session;
	scoped(error) struct error *refusal =
		take(samples->refusal) ?: governor_attach(&samples->governor, is_running);
	if (refusal) {
		bool has_fallback = samples->governor.sampler == &perf_sampler && !session->options->pid;
		session_notice(session, "no call stacks: %s%s", error_message(refusal),
			       has_fallback ? "; or use --sampler timer" : "");
		close_sampler(&samples->governor);
		return;
	}
	samples->attached = true;
	samples->begun = !is_running && session->options->delay <= 0;
	tracker_adopt(&samples->tracker, session->root->pid);
}

static bool is_traced(pid_t pid)
{
	return proc_status_number(pid, "TracerPid") != 0;
}

// The machine's first perf event waits some 15 ms for the kernel to rewrite its scheduler, and the rings take
// a few more. Where the program will be held for its probes anyway, that passes meanwhile.
static struct error *attach(void *state)
{
	struct samples *samples = state;
	const struct session *session = samples->session;
	bool is_running = session->options->pid != 0;
	samples->is_preparing = !is_running && samples->governor.sampler == &perf_sampler &&
				is_traced(session->root->pid) &&
				!pthread_create(&samples->preparer, NULL, prepare, samples);
	if (!samples->is_preparing) {
		prepare(samples);
		attach_sampler(samples, is_running);
	}
	return NULL;
}

static bool finish_preparing(struct samples *samples)
{
	if (!samples->is_preparing)
		return false;
	pthread_join(samples->preparer, NULL);
	samples->is_preparing = false;
	samples->session->startup_cpu_s += samples->preparing_cpu_s;
	return true;
}

static void drain(struct samples *samples)
{
	struct governor *governor = &samples->governor;
	double before = own_cpu();
	governor->sampler->drain(governor->sampler_state);
	governor->own_cpu_s += own_cpu() - before;
}

static void catch_up(void *state)
{
	struct samples *samples = state;
	if (samples->attached)
		drain(samples);
}

static void review(struct samples *samples, double now)
{
	double before = own_cpu();
	if (!samples->begun) {
		tracker_reset_clocks(&samples->tracker);
		samples->begun_at = now;
	}
	samples->begun = true;
	tracker_read_clocks(&samples->tracker, 0);
	governor_charge(&samples->governor);
	governor_steer(&samples->governor, now - samples->reviewed_at);
	samples->reviewed_at = now;
	samples->review_cpu_s += (own_cpu() - before - samples->review_cpu_s) / 4;
	double share = governor_is_in_window(&samples->governor) ? WINDOW_REVIEW_SHARE : REVIEW_SHARE;
	samples->next_review = now + fmin(fmin(samples->review_cpu_s / share, SLOWEST_REVIEW_S),
					  (now - samples->begun_at) / 2);
}

static double tick_period(const struct governor *governor, double age)
{
	if (governor->is_free && age > SETTLED_AFTER_S)
		return SETTLED_TICK_S;
	return fmin(fmax(age / 2, FIRST_TICK_S), governor_is_in_window(governor) ? DUTY_WINDOW_S : TICK_S);
}

static void tick(void *context)
{
	struct samples *samples = context;
	if (finish_preparing(samples))
		attach_sampler(samples, true);
	if (!samples->attached)
		return;
	drain(samples);
	double now = session_time(samples->session), wait = samples->session->options->delay - now;
	if (wait <= 0 && now >= samples->next_review)
		review(samples, now);
	double pause =
		wait > 0 ? fmin(wait, TICK_S) : tick_period(&samples->governor, now - samples->begun_at);
	samples->tick.due = clock_now() + pause;
	samples->may_tick_from = samples->tick.due - pause / 2;
}

static void start_ticking(struct samples *samples)
{
	samples->ticking = true;
	// Should the probes never hold the program, the first tick attaches.
	double wait = samples->is_preparing ? TICK_S : samples->begun ? FIRST_TICK_S : 0;
	samples->tick = (struct timer){ clock_now() + wait, tick, samples };
	loop_add_timer(&samples->session->loop, &samples->tick);
}

static void on_task_event(void *state, enum task_event event, struct thread *thread)
{
	struct samples *samples = state;
	struct tracker *tracker = &samples->tracker;
	if (!samples->ticking)
		start_ticking(samples);
	if (samples->is_preparing && event == PROCESS_EXECUTED)
		tick(samples);
	if (!samples->attached)
		return;
	pid_t pid = thread->process->pid;
	if ((event == PROCESS_EXECUTED || event == MODULES_CHANGED) && !tracker->tells_mappings) {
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

static void beat(void *state)
{
	struct samples *samples = state;
	if (!samples->ticking)
		start_ticking(samples);
	if (samples->attached && samples->session->ended_at > 0)
		governor_charge(&samples->governor);
	else if (samples->attached && clock_now() >= samples->may_tick_from)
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
	const struct stack_tally *tally = &samples->tracker.tally;
	if (!samples->attached)
		return;
	drain(samples);
	tracker_flush(&samples->tracker, last);
	profile_write(session->profile, "REPLACE INTO sample_run VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		      session->run, samples->governor.sampler->name, samples->governor.abilities.sees_kernel,
		      tally->samples, tally->sampled_s, tally->truncated, samples->tracker.lost,
		      tally->overhead_s);
	write_clock_counters(session);
	if (!last)
		return;
	close_sampler(&samples->governor);
	samples->attached = false;
	hot_lines_write(session, &samples->tracker.atlas.book, tally->samples);
	caveats_tell(&samples->governor);
}

static void close_samples(void *state)
{
	struct samples *samples = state;
	finish_preparing(samples);
	error_free(samples->refusal);
	close_sampler(&samples->governor);
	drop_governor(&samples->governor);
	drop_tracker(&samples->tracker);
	free(samples);
}

const struct source samples_source = {
	.name = "samples",
	.open = open_samples,
	.attach = attach,
	.task_event = on_task_event,
	.catch_up = catch_up,
	.beat = beat,
	.flush = flush,
	.close = close_samples,
};
