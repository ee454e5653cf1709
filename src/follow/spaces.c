#include "follow/spaces.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "base/invariant.h"
#include "base/log.h"
#include "base/thread.h"
#include "follow/intercepts.h"
#include "follow/silent_exit.h"

enum { REMEMBERED_SPACES = 16, MOST_REMEMBERED = 1024, MOST_TRIES = 50, MANY_CHANGES = 32 };

enum { BATCH = 512, BETWEEN_STOPS_US = 500 };

#define COST_MEMORY 0.8

struct space *spaces_create(struct follower *follower, pid_t pid, pid_t inner_pid, uint64_t agent,
			    const struct space *parent)
{
	INVARIANT_LOCKED(&follower->lock);
	scoped(fd) int memory = proc_open_memory(pid, O_RDWR);
	scoped(mem) struct space *created = ecalloc(1, sizeof(*created));
	struct space *space = created;
	*space = (struct space){ .id = ++follower->space_count,
				 .pid = pid,
				 .inner_pid = inner_pid,
				 .memory = memory,
				 .agent = agent,
				 .agent_image = &follower->agent,
				 .is_attached = follower->is_attached,
				 .started = follower_time(follower) };
	uint32_t copied = 0;
	space->was_unfollowed = parent &&
				remote_read(memory, STATE_ADDRESS(space, space), &copied, sizeof(copied)) &&
				!copied;
	uint64_t token;
	if (memory < 0 || !remote_read(memory, STATE_ADDRESS(space, token), &token, sizeof(token)) ||
	    token != (follower->host.token ^ inner_pid) || !space_tell(space, space, space->id))
		return NULL;
	take_fd(&memory);
	space->pidfd = silent_exit_watch(pid);
	space->storm = (struct storm){ follower_misses(follower, space->id).forks, space->started };
	vec_push(&follower->spaces, take(created));
	struct map_entry *latest = map_find(&follower->by_pid, pid);
	space->previous = latest ? latest->pointer : NULL;
	if (space->previous)
		spaces_end(follower, space->previous);
	map_insert(&follower->by_pid, pid)->pointer = map_insert(&follower->by_id, space->id)->pointer =
		space;
	if (parent) {
		space_inherit(space, parent);
		space->observer_cost = parent->observer_cost;
	}
	follower->client.space_started(follower->client.context, space, parent);
	return space;
}

struct failure_report {
	struct follower *follower;
	struct space *space;
	void (*meanwhile)(void *context);
	void *context;
};

static void report_failure(void *context, struct placement *placement, uint32_t patch, const char *reason)
{
	const struct failure_report *report = context;
	const struct follow_client *client = &report->follower->client;
	intercepts_tell_lost(
		report->space, placement, patch,
		reason ?: "a signal or a parked context may have left a thread in its first bytes");
	client->patch_failed(client->context, report->space, placement, patch, reason);
}

static void pass_meanwhile(void *context)
{
	const struct failure_report *report = context;
	if (report->meanwhile)
		report->meanwhile(report->context);
}

// The threads also take a moment to get going again, which only they could see: about what stopping them
// took.
static void book_stop(struct follower *follower, struct space *space, struct stop stop, size_t changes)
{
	struct range lost = { stop.seconds + stop.stopping_s, stop.seconds,
			      stop.seconds + 2 * stop.stopping_s };
	if (follower->host.board->is_preparing)
		space->attaching_s += lost.likely;
	else
		budget_charge_threads(follower->budget, COST_PROBES, lost, stop.threads);
	if (!changes)
		return;
	// A stop that met a crowded moment must not set the price for long.
	double fixed = lost.likely - follower->toggle_s * (double)changes,
	       each = (lost.likely - follower->stop_s) / (double)changes;
	if (changes < MANY_CHANGES)
		follower->stop_s +=
			(1 - COST_MEMORY) *
			(fmin(fmax(fixed, lost.likely / 2), 4 * follower->stop_s) - follower->stop_s);
	else
		follower->toggle_s += (1 - COST_MEMORY) * (fmin(fmax(each, lost.likely / 4 / (double)changes),
								4 * follower->toggle_s) -
							   follower->toggle_s);
}

bool spaces_commit(struct follower *follower, struct space *space, struct commit commit)
{
	INVARIANT_LOCKED(&follower->lock);
	commit = (struct commit){ commit.only, commit.most, pass_meanwhile, report_failure,
				  &(struct failure_report){ follower, space, commit.meanwhile,
							    commit.context } };
	struct stop stop;
	size_t changes = MIN(space->changes.count, commit.most ?: SIZE_MAX);
	scoped(error) struct error *error = space_commit(space, &commit, &stop);
	LOG("follow", "%zu changes in process %d stopped %d threads for %.0f us: %s", changes, space->pid,
	    stop.threads, 1e6 * stop.seconds, error ? error_message(error) : "done");
	if (!commit.only && stop.threads) // The wait of a thread that asks is booked by its agent.
		book_stop(follower, space, stop, error ? 0 : changes);
	if (error && error_errno(error) == EPERM && !space_is_gone(space))
		follower_notice(follower, "the probes of a process cannot be changed: it is being traced, or "
					  "is closed to tare");
	return !error;
}

// A thread that is starting a process is soon done.
static bool insist_on_commit(struct follower *follower, struct space *space, size_t most)
{
	for (int tries = 0; tries < MOST_TRIES && !space_is_gone(space); tries++, usleep(BETWEEN_STOPS_US))
		if (spaces_commit(follower, space, (struct commit){ .most = most }))
			return true;
	return false;
}

bool spaces_commit_hooks(struct follower *follower, struct space *space)
{
	size_t hooks = space_put_hooks_first(space);
	return !hooks || insist_on_commit(follower, space, hooks);
}

bool spaces_commit_in_batches(struct follower *follower, struct space *space)
{
	if (space->changes.count > BATCH) {
		struct stop stop = { 0 };
		space_map_areas(space, NULL, &stop);
		if (stop.threads)
			book_stop(follower, space, stop, 0);
		space_fill_areas(space);
	}
	for (size_t left = space->changes.count; left; left -= MIN(left, BATCH)) {
		if (!insist_on_commit(follower, space, MIN(left, BATCH)))
			return false;
		if (left > BATCH)
			usleep(BETWEEN_STOPS_US);
	}
	return true;
}

bool follower_commit(struct follower *follower, struct space *space, void (*meanwhile)(void *context),
		     void *context)
{
	INVARIANT_LOCKED(&follower->lock);
	if (space->memory < 0 || space->is_closed || space->leaving_at > 0 ||
	    follower_time(follower) < space->left_alone_until)
		return false;
	return !meanwhile && space->changes.count > BATCH
		       ? spaces_commit_in_batches(follower, space)
		       : spaces_commit(follower, space,
				       (struct commit){ .meanwhile = meanwhile, .context = context });
}

void spaces_withdraw(struct follower *follower, struct space *space, struct address_range range,
		     const char *reason)
{
	INVARIANT_LOCKED(&follower->lock);
	follower->client.withdraw(follower->client.context, space, range, reason);
	spaces_commit_in_batches(follower, space);
}

void spaces_retire(struct follower *follower, struct space *space, const char *reason)
{
	if (space->retired_for)
		return;
	space->retired_for = reason;
	intercepts_withdraw(space, EVERYWHERE, reason);
	spaces_withdraw(follower, space, EVERYWHERE, reason);
	space_tell(space, retired, 1);
}

// The child of a vfork that has asked to be followed would keep its parent from stopping.
static bool park(struct follower *follower, struct space *space)
{
	bool is_parked = false;
	for (int failures = 0; failures < 4 * MOST_TRIES; usleep(BETWEEN_STOPS_US)) {
		board_dismiss_optional(&follower->host);
		scoped(error) struct error *error = space_park_some(space, BATCH, &is_parked);
		if (is_parked || (error && error_errno(error) != EAGAIN))
			break;
		failures = error ? failures + 1 : 0;
	}
	return is_parked;
}

void spaces_erase(struct follower *follower, struct space *space, const char *reason)
{
	spaces_retire(follower, space, reason);
	park(follower, space);
}

void spaces_stop_counting(struct follower *follower, struct space *space)
{
	if (space->is_counted)
		return;
	space->is_counted = true;
	if (follower->is_attached) // Taking the probes out takes a while.
		space_tell(space, retired, 1);
	follower->client.space_ending(follower->client.context, space, space_is_gone(space));
}

void spaces_end(struct follower *follower, struct space *space)
{
	INVARIANT_LOCKED(&follower->lock);
	if (space->memory < 0)
		return;
	bool is_gone = space_is_gone(space);
	spaces_stop_counting(follower, space);
	// A process that outlives the recording should not pay for it.
	if (!is_gone && !space->is_closed && space->leaving_at == 0 &&
	    !(follower->is_attached && park(follower, space))) {
		intercepts_withdraw(space, EVERYWHERE, NULL);
		spaces_withdraw(follower, space, EVERYWHERE, NULL);
	}
	if (is_gone && space->leaving_at == 0)
		silent_exit_report(follower, space);
	close(take_fd(&space->memory));
	drop_fd(&space->pidfd);
	space->pidfd = -1;
	if (is_gone && !proc_is_running(space->pid))
		board_forget(&follower->host, space->pid);
	for (size_t i = follower->waiters.count; i--;)
		if (follower->waiters.items[i].space == space) {
			board_answer(&follower->host, &follower->waiters.items[i].message, ANSWER_DONE);
			vec_swap_remove(&follower->waiters, i);
		}
	for (size_t i = 0; i < follower->spaces.count; i++)
		if (follower->spaces.items[i] == space)
			vec_swap_remove(&follower->spaces, i);
	vec_push(&follower->ended, space);
}

static void forget(struct follower *follower, struct space *space)
{
	struct space *later = map_pointer(&follower->by_pid, space->pid);
	if (later == space)
		map_remove(&follower->by_pid, space->pid);
	for (; later; later = later->previous)
		if (later->previous == space)
			later->previous = space->previous;
	map_remove(&follower->by_id, space->id);
	space_free(space);
}

// Samples arrive late, and a child that was not followed needs its parent's placements if it is adopted.
void spaces_sweep(struct follower *follower)
{
	INVARIANT_LOCKED(&follower->lock);
	for (size_t i = follower->spaces.count; i--;)
		if (space_is_gone(follower->spaces.items[i]))
			spaces_end(follower, follower->spaces.items[i]);
	size_t kept = 0, count = follower->ended.count;
	for (size_t i = 0; i < count; i++) {
		struct space *space = follower->ended.items[i];
		size_t limit =
			follower_misses(follower, space->id).forks ? MOST_REMEMBERED : REMEMBERED_SPACES;
		if (space->probing || count - i <= limit)
			follower->ended.items[kept++] = space;
		else
			forget(follower, space);
	}
	follower->ended.count = kept;
}
