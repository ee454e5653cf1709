#include "follow/follower_run.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/log.h"
#include "base/thread.h"
#include "binary/libraries.h"
#include "follow/adoption.h"
#include "follow/eviction.h"
#include "follow/execs.h"
#include "follow/loading.h"
#include "follow/requests.h"
#include "follow/spaces.h"

// The heartbeat is fast while a program is new, since every probe starts at its dearest level.
#define FASTEST_BEAT_S 0.005
#define SLOWEST_BEAT_S 0.06

// Until they have been measured.
#define FIRST_STOP_S 100e-6
#define FIRST_TOGGLE_S 3e-6
#define FIRST_PATCH_S 1.5e-6

enum {
	FIRST_REQUESTS = 12, // enough for a wrapper script, however slow the machine
	FEW_THREADS = 32,    // a new block costs a dozen page faults on each side
};

// The program may have written anything to the board.
static double newly_lost(const struct follower *follower, const uint64_t *ticks, uint64_t *booked)
{
	uint64_t more = __atomic_load_n(ticks, __ATOMIC_RELAXED) - *booked;
	*booked += more;
	return fmin((double)more * follower->ticks.seconds_per_tick,
		    follower_time(follower) * follower->cores);
}

// Books what the agents have waited, and tells them whether they may ask again.
static void settle(struct follower *follower)
{
	struct board *board = follower->host.board;
	double now = follower_time(follower);
	tick_clock_refine(&follower->ticks);
	double waited = newly_lost(follower, &board->lost_ticks, &follower->booked_ticks);
	double refining = newly_lost(follower, &board->refining_ticks, &follower->booked_refining_ticks);
	budget_charge_threads(follower->budget, COST_FOLLOWING, exactly(waited), 1);
	budget_charge_threads(follower->budget, COST_PROBES, exactly(refining), 1);
	board->may_refine =
		budget_may_refine(follower->budget, now,
				  (double)follower->booked_refining_ticks * follower->ticks.seconds_per_tick);
	bool is_early = follower->granted < FIRST_REQUESTS && !isfinite(follower->budget->cap) &&
			budget_balance(follower->budget).spent[COST_PROBES] < BUDGET_GRACE_S / 2;
	board->may_ask = is_early || budget_may_follow(follower->budget, now);
	board->may_follow =
		follower->space_count < follower->least_spaces && !isfinite(follower->budget->cap);
	board->pools_threads =
		!follower->budget->follows_all && (!board->may_ask || board->block_limit > FEW_THREADS);
}

static void schedule_beat(struct follower *follower)
{
	double age = follower_time(follower) - follower->hastened;
	double due = clock_now() + fmin(fmax(age / 3, FASTEST_BEAT_S), SLOWEST_BEAT_S);
	follower->heartbeat.due = follower->heartbeat.due > 0 ? fmin(follower->heartbeat.due, due) : due;
}

static void on_request(void *context, const struct agent_message *message)
{
	struct follower *follower = context;
	LOCKED(&follower->lock);
	follower->granted += message && message->request != REQUEST_START &&
			     message->request != REQUEST_EXIT && message->request != REQUEST_RETURN_POINT;
	settle(follower);
	if (message)
		LOG("follow", "request '%s' from thread %d", request_name(message->request), message->tid);
	else
		LOG("follow", "an alarm from the program");
	if (message)
		requests_answer(follower, *message);
	else
		follower->client.beat(follower->client.context, true);
	schedule_beat(follower);
}

static void on_change(void *context)
{
	struct follower *follower = context;
	LOCKED(&follower->lock);
	planner_collect(&follower->planner);
	requests_release(follower, 0);
}

void follower_acknowledge(struct follower *follower, uint64_t ticket)
{
	LOCKED(&follower->lock);
	requests_release(follower, ticket);
}

static void beat(void *context)
{
	struct follower *follower = context;
	if (follower->has_sandboxes) // They cannot ring.
		board_serve(&follower->host);
	LOCKED(&follower->lock);
	settle(follower);
	spaces_sweep(follower);
	execs_sweep(follower);
	eviction_beat(follower);
	adoption_beat(follower);
	follower->client.beat(follower->client.context, false);
	schedule_beat(follower);
}

// Most programs have tare's own C library, and all of this runs while tare gets ready.
static void plan_ahead(struct follower *follower, const char *executable)
{
	Dl_info libc = { 0 };
	dladdr((void *)getpid, &libc);
	const char *const paths[] = { executable, SYSTEM_LOADER, libc.dli_fname };
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		struct module *module = paths[i] ? loading_open(follower, getpid(), paths[i]) : NULL;
		if (module)
			loading_plan(follower, module, i == 0);
	}
}

struct error *follower_open(struct follower *follower, const char *executable)
{
	tick_clock_start(&follower->ticks);
	follower->stop_s = FIRST_STOP_S;
	follower->toggle_s = FIRST_TOGGLE_S;
	follower->patch_s = FIRST_PATCH_S;
	follower->planner = (struct planner){ follower->client.choose,
					      follower->client.context,
					      follower->client.times,
					      on_change,
					      follower,
					      &follower->interceptors };
	TRY(planner_open(&follower->planner, follower->loop));
	if (executable)
		plan_ahead(follower, executable);
	TRY(agent_image_open(&follower->agent));
	return follower->client.get_ready(follower->client.context);
}

static struct error *open_board(struct follower *follower)
{
	TRY(board_open(&follower->host, &follower->agent, follower->loop, on_request, follower));
	struct board *board = follower->host.board;
	snprintf(board->always_asked, sizeof(board->always_asked), "%s", follower->always_named ?: "");
	if (follower->substitute.path) {
		snprintf(board->substituted, sizeof(board->substituted), "%s", follower->substitute.prefix);
		snprintf(board->substitute, sizeof(board->substitute), "%s", follower->substitute.path);
	}
	TRY(follower->heap_mode ? board_open_heap(&follower->host, follower->heap_mode) : NULL);
	board->hooks_stay = !follower->is_attached;
	settle(follower);
	follower->client.board_opened(follower->client.context);
	return NULL;
}

static void start_beating(struct follower *follower, struct child *child)
{
	child->on_trace_event = execs_on_trace_event;
	child->trace_context = follower;
	follower->heartbeat = (struct timer){ 0, beat, follower };
	follower->patience = (struct timer){ 0, on_change, follower };
	loop_add_timer(follower->loop, &follower->heartbeat);
	loop_add_timer(follower->loop, &follower->patience);
	schedule_beat(follower);
	follower->is_working = true;
}

struct error *follower_start(struct follower *follower, struct child *child)
{
	TRY(open_board(follower));
	// Under Yama a process may be traced only by its ancestors, so orphans must become tare's.
	if (proc_ptrace_scope() == 1)
		prctl(PR_SET_CHILD_SUBREAPER, 1);
	TRY(execs_trace(follower, child->pid));
	start_beating(follower, child);
	return NULL;
}

struct error *follower_attach(struct follower *follower, struct child *stand_in)
{
	follower->is_attached = true;
	TRY(open_board(follower));
	adoption_attach(follower);
	start_beating(follower, stand_in);
	follower->heartbeat.due = clock_now();
	return NULL;
}

void follower_stop(struct follower *follower)
{
	LOCKED(&follower->lock);
	planner_stop(&follower->planner);
	if (!follower->host.doorbell.is_listening || !follower->is_working)
		return;
	settle(follower);
	follower->host.board->may_ask = follower->host.board->may_follow = false;
	vec_each (waiter, &follower->waiters)
		board_answer(&follower->host, &waiter->message, waiter->answer);
	follower->waiters.count = 0;
	execs_abandon_all(follower);
	vec_each (space, &follower->spaces)
		spaces_stop_counting(follower, *space);
	while (follower->spaces.count)
		spaces_end(follower, follower->spaces.items[0]);
	execs_sweep(follower);
	board_abandon(&follower->host);
	adoption_end(follower);
}

void drop_follower(struct follower *follower)
{
	board_close(&follower->host);
	vec_each (space, &follower->spaces)
		space_free(*space);
	vec_each (space, &follower->ended)
		space_free(*space);
	drop_planner(&follower->planner);
	vec_free(&follower->spaces);
	vec_free(&follower->ended);
	vec_free(&follower->waiters);
	vec_free(&follower->interceptors);
	drop_map(&follower->by_id);
	drop_map(&follower->by_pid);
	drop_map(&follower->traced);
	drop_map_and_values(&follower->injected);
	drop_adoptees(follower);
	vec_free(&follower->roots);
	drop_agent_image(&follower->agent);
	drop_event_queue(&follower->events);
}
