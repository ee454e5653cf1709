#include "collect/samples/caveats.h"

#define LEAST_COVERAGE 0.7

enum { ENOUGH_TO_JUDGE = 100 }; // samples

static void tell_of_cut_stacks(struct session *session, const struct governor *governor)
{
	const struct stack_tally *tally = &governor->tracker->tally;
	if (tally->samples >= ENOUGH_TO_JUDGE && 10 * tally->truncated > tally->samples)
		session_notice(
			session,
			"%.0f%% of the call stacks were cut short, being deeper than %zu KB or passing "
			"through code with neither unwind tables nor frame pointers; their callers' "
			"totals are too low",
			100.0 * (double)tally->truncated / (double)tally->samples,
			governor->abilities.stack_size / 1024);
}

static void tell_of_unread_inlining(struct session *session, const struct stack_tally *tally)
{
	if (tally->samples >= 10 * ENOUGH_TO_JUDGE && 10 * tally->without_inlining > tally->samples)
		session_notice(session,
			       "%.0f%% of the call stacks lack inlined calls, whose debug information could "
			       "not be read in time; record for longer, or leave a core idle",
			       100.0 * (double)tally->without_inlining / (double)tally->samples);
}

static void tell_of_unsampled_time(struct session *session, const struct governor *governor)
{
	const struct rusage *usage = &session->child.usage;
	double cpu_s = (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
		       1e-6 * (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec);
	double share = governor->tracker->tally.sampled_s / cpu_s;
	if (session->options->delay > 0 || share > LEAST_COVERAGE ||
	    cpu_s < 2 * ENOUGH_TO_JUDGE * governor->longest_period_s)
		return;
	session_notice(
		session,
		"samples cover only %.0f%% of the CPU time: they miss threads that end within a period%s",
		100 * share,
		governor->abilities.sees_kernel
			? ""
			: ", and the kernel, which 'sysctl kernel.perf_event_paranoid=1' lets them see");
}

static void tell_of_missing_samples(struct session *session, const struct governor *governor)
{
	const struct tracker *tracker = governor->tracker;
	if (100 * tracker->lost > tracker->tally.samples)
		session_notice(session, "samples were lost while tare waited for a core, so sampled figures "
					"are too low; lower -F");
	else if (!governor->has_paused)
		tell_of_unsampled_time(session, governor);
	else if (tracker->tally.samples < 10 * ENOUGH_TO_JUDGE)
		session_notice(session, "sampling was off part of the time to keep to the budget, so sampled "
					"figures are rough; raise --budget, or give -F");
}

void caveats_tell(const struct governor *governor)
{
	struct session *session = governor->tracker->session;
	tell_of_cut_stacks(session, governor);
	tell_of_unread_inlining(session, &governor->tracker->tally);
	tell_of_missing_samples(session, governor);
}
