#include "follow/adoption.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>

#include "base/invariant.h"
#include "base/log.h"
#include "base/thread.h"
#include "follow/entry.h"
#include "follow/former_agent.h"
#include "follow/loading.h"
#include "follow/spaces.h"

enum { MOST_ATTEMPTS = 20, RETRY_US = 2000, MOST_IN_A_BEAT = 4 };

#define ROOM_TO_ADOPT_S 0.003 // it takes a dozen stops of one thread
#define FIRST_RETRY_S 0.02
#define RAREST_RETRY_S 1.0
#define LEAST_WATCH_S 0.01 // the CPU clock of a process that runs moves only at the kernel's tick

struct adoptee {
	double next_try; // INFINITY once it cannot be
	unsigned tries;
	double cpu_s;             // at the start
	struct mappings mappings; // of one that was there at the start, until it is seen to run
};

static bool is_followed(const struct follower *follower, pid_t pid)
{
	const struct space *space = map_pointer(&follower->by_pid, pid);
	return (space && space->memory >= 0) || map_find(&follower->injected, pid);
}

static struct adoptee *need_adoptee(struct follower *follower, pid_t pid)
{
	struct map_entry *entry = map_insert(&follower->adoptees, pid);
	return entry->pointer = entry->pointer ?: ecalloc(1, sizeof(struct adoptee));
}

static void forget_adoptee(struct follower *follower, pid_t pid)
{
	scoped(mem) struct adoptee *adoptee = map_pointer(&follower->adoptees, pid);
	drop_mappings(&adoptee->mappings);
	map_remove(&follower->adoptees, pid);
}

static bool has_run(const struct adoptee *adoptee, pid_t pid)
{
	return proc_cpu_seconds(pid) != adoptee->cpu_s;
}

// Its calls are missing from the counts.
static void note_if_run(struct follower *follower, struct adoptee *adoptee, pid_t pid)
{
	if (adoptee->mappings.list.count && has_run(adoptee, pid)) {
		loading_note_unprobed(follower, pid, &adoptee->mappings);
		drop_mappings(&adoptee->mappings);
	}
}

static bool is_root(const struct follower *follower, pid_t pid)
{
	vec_each (root, &follower->roots)
		if (*root == pid)
			return true;
	return false;
}

// Gives whether to try again at once.
static bool try_to_adopt(struct follower *follower, pid_t pid, bool may_wake)
{
	scoped(error) struct error *error =
		is_followed(follower, pid) ? NULL : enter_process(follower, pid, may_wake);
	LOG("follow", "adopting process %d: %s", pid, error ? error_message(error) : "done");
	if (!error || !proc_is_running(pid)) {
		forget_adoptee(follower, pid);
		return false;
	}
	if (error_errno(error) == EAGAIN)
		return true;
	// A child may only be on its way to an exec or an exit.
	if (follower->host.board->is_preparing && !is_root(follower, pid))
		return false;
	need_adoptee(follower, pid)->next_try = INFINITY;
	if (follower->is_attached)
		follower_notice(follower, "process %d is not probed: %s", pid, error_message(error));
	return false;
}

// Calls `visit` before it lists a process's children.
static void walk_tree(struct follower *follower, void (*visit)(struct follower *follower, pid_t pid))
{
	scoped(vec) pids_t pids = { 0 };
	vec_each (root, &follower->roots)
		vec_push(&pids, *root);
	for (size_t i = 0; i < pids.count; i++) {
		if (!proc_is_running(pids.items[i]))
			continue;
		visit(follower, pids.items[i]);
		scoped(vec) pids_t children = proc_children(pids.items[i]);
		vec_each (child, &children)
			vec_push(&pids, *child);
	}
}

static void watch(struct follower *follower, pid_t pid)
{
	if (map_find(&follower->adoptees, pid))
		return;
	struct adoptee *adoptee = need_adoptee(follower, pid);
	adoptee->cpu_s = proc_cpu_seconds(pid);
	error_free(proc_mappings(pid, &adoptee->mappings));
	*follower->origin = clock_now(); // What the budget affords must not grow meanwhile.
	loading_foresee(follower, pid, &adoptee->mappings, true);
}

// The clock stands at 0 meanwhile. Processes that have their hooks may be waiting for an answer.
static void keep_up(struct follower *follower)
{
	*follower->origin = clock_now();
	board_serve(&follower->host);
}

static void adopt_at_start(struct follower *follower, pid_t pid)
{
	watch(follower, pid);
	struct adoptee *adoptee = need_adoptee(follower, pid);
	// Else a sleeping server would allocate unseen until tare had noticed it running.
	bool may_wake = follower->budget->follows_all || follower->heap_mode || has_run(adoptee, pid);
	for (int attempt = 1;; attempt++, usleep(RETRY_US)) {
		planner_finish(&follower->planner);
		keep_up(follower);
		LOCKED(&follower->lock);
		if (!try_to_adopt(follower, pid, may_wake) || !may_wake || attempt == MOST_ATTEMPTS)
			return;
	}
}

static void place_probes(struct follower *follower, struct space *space)
{
	if (!spaces_commit_in_batches(follower, space))
		vec_each (placement, &space->placements)
			(*placement)->planned->has_run_unprobed = true;
}

void adoption_attach(struct follower *follower)
{
	double watched_from = clock_now();
	follower->host.board->is_preparing = true;
	walk_tree(follower, watch);
	planner_finish(&follower->planner);
	usleep((useconds_t)(1e6 * fmax(watched_from + LEAST_WATCH_S - clock_now(), 0)));
	walk_tree(follower, adopt_at_start);
	for (size_t i = 0; i < follower->spaces.count; i++) {
		pthread_mutex_lock(&follower->lock);
		place_probes(follower, follower->spaces.items[i]);
		pthread_mutex_unlock(&follower->lock);
		keep_up(follower);
	}
	*follower->origin = clock_now();
}

// Until tare is free to answer, a probe that asks for a return point would wait.
static void begin_counting(struct follower *follower)
{
	double longest = 0; // Each process has lost only its own time.
	vec_each (space, &follower->spaces)
		longest = fmax(longest, (*space)->attaching_s);
	budget_charge(follower->budget, COST_FOLLOWING, exactly(longest));
	map_each (entry, &follower->adoptees)
		((struct adoptee *)entry->pointer)->cpu_s = proc_cpu_seconds((pid_t)entry->key);
	follower->host.board->is_preparing = false;
	LOG("follow", "counting begins %.1f ms into the recording", 1e3 * follower_time(follower));
}

static void adopt_late(struct follower *follower, pid_t pid, double now)
{
	struct adoptee *adoptee = need_adoptee(follower, pid);
	adoptee->next_try = now + fmin(FIRST_RETRY_S * ++adoptee->tries, RAREST_RETRY_S);
	try_to_adopt(follower, pid, true);
	struct space *space = map_pointer(&follower->by_pid, pid);
	if (space && space->memory >= 0 && !space->was_unfollowed && follower->budget->follows_all)
		place_probes(follower, space);
}

void adoption_beat(struct follower *follower)
{
	INVARIANT_LOCKED(&follower->lock);
	if (follower->host.board->is_preparing)
		begin_counting(follower);
	double now = follower_time(follower);
	scoped(vec) pids_t due = { 0 };
	scoped(vec) pids_t settled = { 0 };
	map_each (entry, &follower->adoptees) {
		struct adoptee *adoptee = entry->pointer;
		pid_t pid = (pid_t)entry->key;
		note_if_run(follower, adoptee, pid);
		if (is_followed(follower, pid) || (kill(pid, 0) && errno == ESRCH))
			vec_push(&settled, pid);
		else if (now >= adoptee->next_try && !adoptee->mappings.list.count &&
			 due.count < MOST_IN_A_BEAT)
			vec_push(&due, pid);
	}
	vec_each (pid, &settled)
		forget_adoptee(follower, *pid);
	vec_each (pid, &due)
		if ((follower->is_attached && follower->budget->follows_all) ||
		    budget_reserve(follower->budget, now) >= ROOM_TO_ADOPT_S)
			adopt_late(follower, *pid, now);
}

void adoption_put_off(struct follower *follower, pid_t pid, double until)
{
	need_adoptee(follower, pid)->next_try = until;
}

void follower_suggest(struct follower *follower, pid_t pid)
{
	LOCKED(&follower->lock);
	if (!is_followed(follower, pid))
		need_adoptee(follower, pid);
}

static void tidy_unfollowed(struct follower *follower, pid_t pid)
{
	const struct space *space = map_pointer(&follower->by_pid, pid);
	if (space && space->keeps_hooks)
		return;
	scoped(fd) int memory = proc_open_memory(pid, O_RDONLY);
	scoped(mappings) struct mappings mappings = { 0 };
	error_free(proc_mappings(pid, &mappings));
	uint64_t agent = former_agent_find(&mappings);
	for (int attempt = 0;
	     agent && former_agent_is_ours(follower, memory, agent) && attempt < MOST_ATTEMPTS;
	     attempt++, usleep(RETRY_US)) {
		scoped(error) struct error *error = former_agent_tidy(follower, pid, &mappings, agent);
		if (!error || error_errno(error) != EAGAIN)
			return;
	}
}

void adoption_end(struct follower *follower)
{
	map_each (entry, &follower->adoptees)
		note_if_run(follower, entry->pointer, (pid_t)entry->key);
	walk_tree(follower, tidy_unfollowed);
}

void drop_adoptees(struct follower *follower)
{
	map_each (entry, &follower->adoptees)
		drop_mappings(&((struct adoptee *)entry->pointer)->mappings);
	drop_map_and_values(&follower->adoptees);
}
