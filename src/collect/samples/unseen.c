#include "collect/samples/unseen.h"

#include <math.h>

#define LEAST_SHARE 0.01 // Less is the samples' own error.

// The threads' clocks leave out what came before a delay, but also the threads that were never seen.
static double cpu_seconds(const struct session *session)
{
	if (session->options->delay <= 0)
		return session_cpu_seconds(session);
	return 1e-6 *
	       (double)profile_write(session->profile, "SELECT 1e6 * total(on_cpu_s) FROM thread_time");
}

// The kernel splits CPU time by its ticks.
static double kernel_share(const struct session *session)
{
	struct timeval system = session->child.usage.ru_stime;
	double all = child_cpu_seconds(&session->child);
	return all > 0 ? ((double)system.tv_sec + 1e-6 * (double)system.tv_usec) / all : 0;
}

void unseen_write(struct governor *governor)
{
	struct stack_tally *tally = &governor->tracker->tally;
	const struct session *session = tally->session;
	double cpu = cpu_seconds(session), unseen = cpu - tally->sampled_s;
	double in_kernel = governor->abilities.sees_kernel ? 0 : fmin(kernel_share(session) * cpu, unseen);
	double least = fmax(LEAST_SHARE * cpu, governor->ladder.period_s[0]);
	if (!tally->samples)
		return;
	if (in_kernel > least) {
		stack_tally_add_unseen(tally, session->root->main_thread, PSEUDO_KERNEL, in_kernel);
		unseen -= in_kernel;
	}
	if (unseen > least)
		stack_tally_add_unseen(tally, session->root->main_thread, PSEUDO_UNSAMPLED, unseen);
	stack_tally_flush(tally);
}
