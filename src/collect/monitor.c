#include "collect/monitor.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "base/units.h"
#include "follow/adoption.h"
#include "govern/contention.h"
#include "patch/tracer.h"

#define WORTH_ADOPTING_S 0.1 // of CPU time: a process that has used this is likely to use as much again
#define LONGEST_EXIT_S 0.01
#define SEARCH_EVERY_S 0.1
#define SEARCH_SHARE 0.002 // of a core
#define LEAST_SPAN_S 0.02  // the kernel counts idle time in hundredths of a second

struct monitor {
	struct contention contention;
	struct concurrency concurrency;
	struct core_use use;
	double read_at, searched_at;
	double own_s, polled_s, program_s, waited_s, awaited_s;
	double own_at_start, reaped_before;
};

struct monitor *monitor_create(void)
{
	return ecalloc(1, sizeof(struct monitor));
}

void monitor_close_beat(struct session *session, double now)
{
	budget_close_beat(&session->budget, now, session->monitor->concurrency);
}

double monitor_demand(const struct session *session)
{
	struct machine_beat recent = session->monitor->contention.recent;
	return recent.span > 0 ? fmin((recent.program + recent.waited) / recent.span, 1) : 1;
}

static double own_cpu_seconds(void)
{
	return clock_seconds(CLOCK_PROCESS_CPUTIME_ID) + tracer_cpu_seconds();
}

// For a core.
static double waited_by_root(const struct session *session)
{
	return scheduler_clocks_of(session->root->pid, session->root->pid).ready_s;
}

void monitor_start(struct session *session)
{
	struct monitor *monitor = session->monitor;
	monitor->reaped_before = proc_reaped_seconds(session->root->pid);
	monitor->own_at_start = own_cpu_seconds();
	monitor->use = cores_use(&session->cores);
	monitor->waited_s = waited_by_root(session);
	monitor->read_at = session_time(session);
	monitor->concurrency.busy = 1;
}

// Also notices processes that died without a word. Gives the CPU time of the rest since the last call.
static double poll_processes(struct session *session)
{
	double since = 0;
	for (size_t i = session->tasks.running.count; i--;) {
		struct process *process = session->tasks.running.items[i];
		double cpu = proc_cpu_seconds(process->pid);
		// One that is yet to get a core has no CPU time either.
		if (cpu == 0 && (process != session->root || session->options->pid) &&
		    !proc_is_running(process->pid))
			session_announce(session, PROCESS_ENDED, process->main_thread);
		else if (process->left_s > 0 && !process->told_exit &&
			 session_time(session) > process->left_s + LONGEST_EXIT_S &&
			 proc_is_running(process->pid))
			process->left_s = 0; // It was an exec.
		cpu -= process->cpu_before_s;
		if (cpu <= process->cpu_s)
			continue;
		since += cpu - process->cpu_s;
		process->cpu_s = cpu;
		if (cpu > WORTH_ADOPTING_S && session->follower.is_working)
			follower_suggest(&session->follower, process->pid);
	}
	return since;
}

// Without a sampler, nothing tells of the processes that the follower had no room for.
static void search_for_unfollowed(struct session *session, double now)
{
	struct monitor *monitor = session->monitor;
	if (session->is_sampled || now < monitor->searched_at + SEARCH_EVERY_S ||
	    !follower_has_unfollowed(&session->follower))
		return;
	struct tasks *tasks = &session->tasks;
	for (size_t i = 0; i < tasks->running.count; i++) {
		scoped(vec) pids_t children = proc_children(tasks->running.items[i]->pid);
		vec_each (child, &children) {
			const struct thread *known = tasks_find_thread(tasks, *child);
			if ((!known || known->process->ended) && proc_is_running(*child))
				tasks_describe_process(
					tasks,
					tasks_add_process(tasks, *child, tasks->running.items[i], now));
		}
	}
	monitor->searched_at = now + (session_time(session) - now) / SEARCH_SHARE;
}

static double growth(double *known, double found)
{
	double more = fmax(found - *known, 0);
	*known += more;
	return more;
}

static void book_own_cpu(struct session *session, double now)
{
	struct monitor *monitor = session->monitor;
	struct core_use use = cores_use(&session->cores);
	struct machine_beat beat = { .span = now - monitor->read_at };
	// Processes also come and go between two beats. What is heard of them late must not look like a
	// burst.
	double reaped =
		session->root->cpu_s + proc_reaped_seconds(session->root->pid) - monitor->reaped_before;
	double busy = session->cores.count * beat.span - (use.idle - monitor->use.idle);
	double unfiled = fmax(fmax(monitor->polled_s, session->sampled_s), reaped) - monitor->program_s;
	monitor->program_s += beat.program = fmax(fmin(unfiled, busy), 0);
	// While the program waited for tare, the time was booked already.
	double awaited = growth(&monitor->awaited_s, budget_balance(&session->budget).spent[COST_FOLLOWING] +
							     follower_refining_seconds(&session->follower));
	double own_s = own_cpu_seconds() - monitor->own_at_start;
	beat.own = fmax(growth(&monitor->own_s, own_s) - awaited, 0);
	beat.unused = fmin(use.idle - monitor->use.idle,
			   session->cores.quota * beat.span - (use.in_quota - monitor->use.in_quota));
	beat.waited = growth(&monitor->waited_s, waited_by_root(session));
	budget_charge_threads(&session->budget, COST_TARE,
			      contention_observe(&monitor->contention, beat, &monitor->concurrency), 1);
	LOG("session", "%.2f ms of own CPU time; %.2f threads busy, saturation %.2f", 1e3 * beat.own,
	    monitor->concurrency.busy, monitor->concurrency.saturation);
	monitor->use = use;
	monitor->read_at = now;
}

void monitor_beat(struct session *session)
{
	struct monitor *monitor = session->monitor;
	double now = session_time(session);
	monitor->polled_s += poll_processes(session);
	if (session->ended_at > 0)
		return;
	search_for_unfollowed(session, now);
	if (now >= monitor->read_at + LEAST_SPAN_S)
		book_own_cpu(session, now);
	monitor->concurrency.is_coupled = now < session->coupled_until;
}

static void write_history(struct session *session)
{
	scoped(mem) struct cost_history *history = ecalloc(1, sizeof(*history));
	budget_history(&session->budget, history);
	profile_write(session->profile, "DELETE FROM overhead");
	for (const struct cost_interval *at = history->intervals; at < history->intervals + history->count;
	     at++)
		for (int kind = 0; kind < COST_KINDS; kind++)
			if (at->added[kind] > 0)
				profile_write(session->profile, "INSERT INTO overhead VALUES (?, ?, ?, ?, ?)",
					      session->run, at->start, at->end, cost_names[kind],
					      at->added[kind]);
}

// Only what the user asked for can do that, or what no rate of sampling saves.
static void tell_if_overdrawn(struct session *session, const struct balance *balance)
{
	static const char *const causes[COST_KINDS] = {
		[COST_START] = "tare's start",
		[COST_FOLLOWING] = "placing probes before their first call",
		[COST_PROBES] = "probes",
		[COST_SAMPLES] = "sampling",
		[COST_COUNTERS] = "counters",
		[COST_SDE] = "software-defined events",
		[COST_DEVICES] = "device records",
		[COST_ARGUMENTS] = "counting calls by their arguments",
		[COST_HEAP] = "watching allocations and frees",
		[COST_PARALLEL] = "MPI's and OpenMP's calls",
		[COST_TARE] = "tare's own work on busy cores",
	};
	const struct budget *budget = &session->budget;
	double allowed = fmin(budget->share * fmax(session_time(session) - balance->added.likely, 1e-6) +
				      BUDGET_GRACE_S,
			      budget->cap);
	enum cost dearest = COST_FOLLOWING;
	for (enum cost kind = COST_FOLLOWING; kind < COST_KINDS; kind++)
		dearest = balance->spent[kind] > balance->spent[dearest] ? kind : dearest;
	if (balance->spent[dearest] > allowed)
		session_notice(session, "over the budget: %s alone added %s", causes[dearest],
			       format_duration(balance->spent[dearest]).text);
}

void monitor_write(struct session *session, bool last)
{
	struct budget *budget = &session->budget;
	double now = session_time(session);
	monitor_close_beat(session, now);
	write_history(session);
	struct balance balance = budget_balance(budget);
	struct range added = balance.added;
	profile_write(session->profile,
		      "UPDATE run SET exit_status = ?, complete = ?, wall_s = ?, cpu_s = ?, startup_s = ?, "
		      "added_s = ?, "
		      "budget_pct = ?, max_cost_s = ?, tare_cpu_s = ?, lost_records = ? WHERE id = ?",
		      sql_integer_if(last && !session->options->pid,
				     last ? shell_status(session->child.status) : 0),
		      last, now, session_cpu_seconds(session),
		      balance.spent[COST_START] + balance.spent[COST_FOLLOWING], added.likely,
		      isfinite(budget->share) ? 100 * budget->share : NAN,
		      isfinite(budget->cap) ? budget->cap : NAN, session->monitor->own_s,
		      session->lost_records, session->run);
	profile_write(session->profile, "REPLACE INTO added_interval VALUES (?, ?, ?)", session->run,
		      fmin(fmax(added.low, 0), added.likely), fmax(added.high, added.likely));
	if (session->options->delay > 0)
		profile_write(session->profile, "REPLACE INTO delayed_run VALUES (?, ?)", session->run,
			      session->options->delay);
	if (last)
		tell_if_overdrawn(session, &balance);
}
