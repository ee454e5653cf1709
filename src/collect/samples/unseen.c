#include "collect/samples/unseen.h"

#include <math.h>
#include <string.h>

#define LEAST_SHARE 0.01         // Less is the samples' own error.
#define MOST_MISSED_BY_CHANCE 10 // samples, in a run too short to have any

// The threads' clocks leave out what came before a delay, but also the threads that were never seen.
static double cpu_seconds(const struct session *session)
{
	if (session->options->delay <= 0)
		return session_cpu_seconds(session);
	return 1e-6 *
	       (double)profile_write(session->profile, "SELECT 1e6 * total(on_cpu_s) FROM thread_time");
}

void unseen_read_split(struct cpu_split *split, const struct session *session)
{
	enum { FIELDS_BEFORE_TIMES = 12 };
	for (size_t i = 0; session->options->pid && i < session->tasks.running.count; i++) {
		pid_t pid = session->tasks.running.items[i]->pid;
		scoped(mem) char *status = proc_read(pid, "stat", NULL);
		char *at = status ? strrchr(status, ')') : NULL;
		for (int field = 0; at && field < FIELDS_BEFORE_TIMES; field++)
			at = strchr(at + 1, ' ');
		if (!at)
			continue;
		uint32_t user = strtoull(at, &at, 10), system = strtoull(at, &at, 10);
		const struct map_entry *last = map_find(&split->last, pid);
		split->user += last ? fmax((int32_t)(user - (last->number >> 32)), 0) : 0;
		split->system += last ? fmax((int32_t)(system - last->number), 0) : 0;
		map_insert(&split->last, pid)->number = (uint64_t)user << 32 | system;
	}
}

// The kernel splits CPU time by its ticks.
static double kernel_share(const struct session *session, const struct cpu_split *split)
{
	if (session->options->pid)
		return split->system / fmax(split->system + split->user, 1);
	struct timeval system = session->child.usage.ru_stime;
	double all = child_cpu_seconds(&session->child);
	return all > 0 ? ((double)system.tv_sec + 1e-6 * (double)system.tv_usec) / all : 0;
}

void unseen_write(struct governor *governor, const struct cpu_split *split)
{
	struct stack_tally *tally = &governor->tracker->tally;
	const struct session *session = tally->session;
	double cpu = cpu_seconds(session), unseen = cpu - tally->sampled_s;
	double in_kernel =
		governor->abilities.sees_kernel ? 0 : fmin(kernel_share(session, split) * cpu, unseen);
	double period_s = governor->rates.period_s[0];
	double by_chance_s = tally->samples ? fmin(period_s, tally->sampled_s / (double)tally->samples)
					    : MOST_MISSED_BY_CHANCE * period_s;
	double least = fmax(LEAST_SHARE * cpu, by_chance_s);
	if (in_kernel > least) {
		stack_tally_add_unseen(tally, session->root->main_thread, PSEUDO_KERNEL, in_kernel);
		unseen -= in_kernel;
	}
	if (unseen > least)
		stack_tally_add_unseen(tally, session->root->main_thread, PSEUDO_UNSAMPLED, unseen);
	stack_tally_flush(tally);
}
