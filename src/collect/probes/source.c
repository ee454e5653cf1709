// Function probes, as a source. docs/probes.md explains how they work.
#include <sys/prctl.h>

#include "base/file.h"
#include "collect/probes/prober.h"
#include "launch/proc.h"

static struct error *open_probes(struct session *session, void **state)
{
	struct prober *prober = ecalloc(1, sizeof(*prober));
	prober->session = session;
	tick_clock_start(&prober->ticks);
	struct error *error = selection_init(&prober->selection, session->options);
	if (error || !selection_is_empty(&prober->selection)) {
		*state = prober;
		return error;
	}
	drop_selection(&prober->selection);
	free(prober);
	return NULL;
}

static void publish_costs(struct prober *prober)
{
	tick_clock_refine(&prober->ticks);
	double tick = prober->ticks.seconds_per_tick;
	struct board *board = prober->host.board;
	board->ns_per_tick = (uint64_t)(tick * 1e9 * (1 << NS_PER_TICK_BITS));
	board->inner_ticks = (int64_t)(prober->costs.inner / tick + 0.5);
	board->outer_ticks = (int64_t)(prober->costs.least_timed_call / tick + 0.5) - board->inner_ticks;
}

// Under Yama a process may be traced only by its ancestors, so orphans must become tare's.
static void adopt_orphans_if_needed(void)
{
	if (proc_ptrace_scope() == 1)
		prctl(PR_SET_CHILD_SUBREAPER, 1);
}

struct error *open_board(struct prober *prober, const char *file)
{
	TRY(board_open(&prober->host, file, &prober->agent, &prober->session->loop, follow_request, prober));
	publish_costs(prober);
	levels_start(prober);
	prober->random = prober->host.token;
	return NULL;
}

static struct error *start(struct prober *prober)
{
	struct session *session = prober->session;
	TRY(agent_image_open(&prober->agent));
	TRY(calibrate(&prober->agent, &prober->costs));
	prober->write_cost = 2e-6;
	prober->window_timer = (struct timer){ .fire = windows_turn, .context = prober };
	loop_add_timer(&session->loop, &prober->window_timer);
	session->child.on_trace_event = follow_trace_event;
	session->child.trace_context = prober;
	if (session->options->pid)
		return attach_agent(prober, session->root->pid);
	TRY(open_board(prober, NULL));
	adopt_orphans_if_needed();
	return follow_exec(prober, session->root->pid);
}

static struct error *attach(void *state)
{
	struct prober *prober = state;
	scoped(error) struct error *error = start(prober);
	prober->working = !error;
	vec_each (pattern, &prober->session->options->includes)
		profile_write(prober->session->profile, "INSERT INTO probe_pattern VALUES (?, ?)",
			      prober->session->run, *pattern);
	if (error)
		session_notice(prober->session, "functions are not probed: %s; see 'tare doctor'",
			       error_message(error));
	return NULL;
}

static void task_event(void *state, enum task_event event, struct thread *thread)
{
	struct prober *prober = state;
	if (event != PROCESS_ENDED || !prober->working)
		return;
	pid_t pid = thread->process->pid;
	struct space *space = map_pointer(&prober->spaces_by_pid, pid);
	// Another source may hear of an end before the process's last threads are gone. The next beat sees to
	// that.
	if (space && (prober->session->ended_at > 0 || space_is_gone(space)))
		space_end(prober, space);
	accounts_end_process(prober, pid);
	if (prober->session->ended_at == 0)
		board_forget(&prober->host, pid);
	scoped(mem) char *silent = map_pointer(&prober->injected, pid);
	if (silent && !proc_is_running(pid))
		note_unprobed(prober, silent,
			      "it was killed as it started, or cannot open tare's shared memory through "
			      "/proc, as when it runs as another user or in a sandbox");
	map_remove(&prober->injected, pid);
}

static void beat(void *state)
{
	struct prober *prober = state;
	if (!prober->working)
		return;
	tick_clock_refine(&prober->ticks);
	accounts_discover(prober);
	for (size_t i = prober->spaces.count; i--;)
		if (space_is_gone(prober->spaces.items[i]) || prober->session->ended_at > 0)
			space_end(prober, prober->spaces.items[i]);
	vec_each (space, &prober->spaces) {
		remember_stubs(*space); // The process may be killed before its samples are read.
		if (!(*space)->armed && session_time(prober->session) >= prober->session->options->delay)
			arm_space(*space);
	}
	levels_beat(prober);
}

static void flush(void *state, bool last)
{
	struct prober *prober = state;
	if (!prober->working)
		return;
	vec_each (space, &prober->spaces)
		vec_each (account, &(*space)->accounts) {
			account_read(prober, *account);
			rows_write_account(prober, *account, __builtin_ia32_rdtsc(), false);
		}
	rows_write_pooled(prober);
	if (!last)
		return;
	rows_note_limits(prober);
	scoped(strings) strings_t complaints = selection_complaints(&prober->selection);
	vec_each (complaint, &complaints)
		session_notice(prober->session, "%s", *complaint);
}

static void close_probes(void *state)
{
	struct prober *prober = state;
	prober->session->child.on_trace_event = NULL;
	while (prober->spaces.count)
		space_end(prober, prober->spaces.items[0]);
	board_close(&prober->host);
	vec_each (space, &prober->ended_spaces)
		space_free(prober, *space);
	map_each (entry, &prober->plans) {
		drop_plan(&((struct planned_module *)entry->pointer)->plan);
		free(entry->pointer);
	}
	drop_map(&prober->plans);
	drop_map(&prober->spaces_by_id);
	drop_map(&prober->spaces_by_pid);
	drop_map(&prober->traced);
	drop_map_and_values(&prober->pooled_rows);
	drop_map_and_values(&prober->injected);
	drop_strings(&prober->unprobed);
	vec_free(&prober->spaces);
	vec_free(&prober->ended_spaces);
	drop_selection(&prober->selection);
	drop_agent_image(&prober->agent);
	free(prober);
}

const struct source probes_source = {
	.name = "probes",
	.open = open_probes,
	.attach = attach,
	.task_event = task_event,
	.beat = beat,
	.flush = flush,
	.close = close_probes,
};
