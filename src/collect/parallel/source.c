// MPI and OpenMP: the agent keeps ledgers of their calls (wire/parallel_ledger.h), and this reads them.
#include <math.h>
#include <sys/param.h>

#include "base/pacing.h"
#include "base/text.h"
#include "base/thread.h"
#include "collect/parallel/growth.h"
#include "collect/parallel/hooks.h"
#include "collect/parallel/rows.h"

// What the agent cannot time of itself: its gate, and the first half of a handler. See bench/messages.py.
#define PASS_S 20e-9
#define GROWTH_SHARE 0.002 // of a core, for reading how the ledgers have grown

enum { LAUNCHED_SPACES = 2048 }; // a fork and an exec for each rank of a host, and for its wrappers

struct reader {
	const struct ledger *ledger;
	uint32_t block;
	struct ledger_owner owner;
	struct ledger_growth growth;
	uint32_t located_calls, located_regions;
	double booked_s;
	uint64_t lost;
	bool has_ended, is_pooled;
};

struct parallel {
	struct session *session;
	struct parallel_hooks hooks;
	struct parallel_rows rows;
	VEC(struct reader) readers;
	bool is_read[MOST_BLOCKS];
	double tick_s, reading_ticks;
	double looked_at; // on the run's clock
	struct pacing growth_pacing;
};

static struct error *open_parallel(struct session *session, void **state)
{
	struct parallel *parallel = *state = ecalloc(1, sizeof(*parallel));
	parallel->session = parallel->rows.sites.session = session;
	parallel_hooks_init(&parallel->hooks, &session->follower);
	// A launcher spends the budget on its own libraries before it starts a rank.
	static const char *const launchers[] = { "mpirun*", "mpiexec*", "orterun", "prterun", NULL };
	if (matches_any(base_name(session->program.path), launchers)) {
		parallel->hooks.interceptor.is_asked_for = true;
		session->follower.least_spaces = MAX(session->follower.least_spaces, LAUNCHED_SPACES);
	}
	return NULL;
}

static double time_clock_reading(void)
{
	enum { READINGS = 16, ROUNDS = 4 };
	uint64_t least = UINT64_MAX;
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start = ticks_now(), end = start;
		for (int i = 0; i < READINGS; i++)
			end = ticks_now();
		least = MIN(least, end - start);
	}
	return (double)least / READINGS;
}

static void find_ledgers(struct parallel *parallel)
{
	struct follower *follower = &parallel->session->follower;
	LOCKED(&follower->lock);
	parallel->tick_s = follower->ticks.seconds_per_tick;
	for (uint32_t index = 0; index < MIN(follower->host.board->block_limit, MOST_BLOCKS); index++) {
		const struct thread_block *block =
			parallel->is_read[index] ? NULL : board_block(&follower->host, index);
		if (!block || block->status != BLOCK_LEDGER)
			continue;
		const struct ledger *ledger = (const void *)((const char *)block + LEDGER_AT);
		const struct space *space = follower_space_numbered(follower, ledger->space);
		if (space) {
			parallel->is_read[index] = true;
			vec_push(&parallel->readers, { ledger,
						       index,
						       { { space->id, space->pid } },
						       growth_begin(parallel->looked_at) });
		}
	}
}

static void note_endings(struct parallel *parallel)
{
	struct follower *follower = &parallel->session->follower;
	LOCKED(&follower->lock);
	vec_each (reader, &parallel->readers) {
		const struct space *space = follower_space_numbered(follower, reader->owner.place.space);
		reader->has_ended = !space || space->memory < 0;
	}
}

#define LOCATE_NEW_ROWS(sites, reader, table, located)                                                       \
	for (;                                                                                               \
	     (reader)->located < MIN((reader)->ledger->table.count, COUNT_OF((reader)->ledger->table.rows)); \
	     (reader)->located++)                                                                            \
	sites_locate(sites, (reader)->owner.place, (reader)->ledger->table.rows[(reader)->located].key.site)

// While its process and its modules are still there.
static void locate(struct parallel *parallel, struct reader *reader)
{
	struct session *session = parallel->session;
	pid_t pid = reader->owner.place.pid;
	if (!reader->owner.process) {
		const struct process *process =
			tasks_thread(&session->tasks, pid, pid, session_time(session))->process;
		reader->owner.process = process->id;
		reader->is_pooled = process->pooled;
	}
	LOCATE_NEW_ROWS(&parallel->rows.sites, reader, calls, located_calls);
	LOCATE_NEW_ROWS(&parallel->rows.sites, reader, regions, located_regions);
}

// Gives what the ledger has cost its thread since the last call.
static double read_changes(struct parallel *parallel, struct reader *reader)
{
	struct session *session = parallel->session;
	const struct ledger *ledger = reader->ledger;
	locate(parallel, reader);
	uint64_t lost = ledger->lost % (1ULL << 48);
	session->lost_records += (int64_t)(lost - reader->lost);
	reader->lost = lost;
	double ticks = (double)ledger->own_ticks + (double)ledger->readings * parallel->reading_ticks;
	double cost_s =
		fmin((double)ledger->passes * PASS_S + ticks * parallel->tick_s, session_time(session));
	double more_s = fmax(cost_s - reader->booked_s, 0);
	reader->booked_s += more_s;
	return more_s;
}

static void read_growth(struct parallel *parallel, struct reader *reader, double now)
{
	if (!reader->is_pooled)
		growth_read(&reader->growth, reader->ledger, now, parallel->tick_s);
}

// Ranks and threads lose their time side by side.
static void read_ledgers(struct parallel *parallel)
{
	if (parallel->reading_ticks == 0)
		parallel->reading_ticks = time_clock_reading();
	find_ledgers(parallel);
	note_endings(parallel);
	double most_s = 0;
	vec_each (reader, &parallel->readers)
		most_s = fmax(most_s, read_changes(parallel, reader));
	budget_charge(&parallel->session->budget, COST_PARALLEL,
		      (struct range){ most_s, most_s / 2, 1.5 * most_s });
}

static void beat(void *state)
{
	struct parallel *parallel = state;
	double now = session_time(parallel->session);
	if (__atomic_load_n(&parallel->hooks.are_in, __ATOMIC_RELAXED))
		read_ledgers(parallel);
	parallel->looked_at = now;
	if (!parallel->readers.count || now < parallel->growth_pacing.due)
		return;
	double began = clock_own_cpu();
	vec_each (reader, &parallel->readers)
		read_growth(parallel, reader, now);
	pacing_after(&parallel->growth_pacing, now, clock_own_cpu() - began, GROWTH_SHARE);
}

// The process waits for this, so the others' ledgers are left to the next beat.
static void task_event(void *state, enum task_event event, struct thread *thread)
{
	struct parallel *parallel = state;
	if ((event != PROCESS_LEAVING && event != MODULE_LEAVING) ||
	    !__atomic_load_n(&parallel->hooks.are_in, __ATOMIC_RELAXED))
		return;
	find_ledgers(parallel);
	vec_each (reader, &parallel->readers) {
		if (reader->owner.place.pid != thread->process->pid)
			continue;
		locate(parallel, reader);
		if (event == PROCESS_LEAVING)
			read_growth(parallel, reader, session_time(parallel->session));
	}
}

// Slices are written only once, which keeps saves cheap.
static void write_growth(struct parallel *parallel, struct reader *reader)
{
	if (reader->is_pooled)
		return;
	growth_read(&reader->growth, reader->ledger, session_time(parallel->session), parallel->tick_s);
	growth_write(&reader->growth, &parallel->rows.sites, reader->owner);
}

// A process that tare has left may still hold its ledger.
static void close_reader(struct parallel *parallel, size_t index)
{
	struct reader *reader = &parallel->readers.items[index];
	drop_ledger_growth(&reader->growth);
	struct follower *follower = &parallel->session->follower;
	if (!proc_is_running(reader->owner.place.pid)) {
		LOCKED(&follower->lock);
		board_recycle_block(&follower->host, reader->block);
		parallel->is_read[reader->block] = false;
	}
	vec_swap_remove(&parallel->readers, index);
}

static void flush(void *state, bool last)
{
	struct parallel *parallel = state;
	struct session *session = parallel->session;
	rows_retract(&parallel->rows);
	for (size_t i = parallel->readers.count; i--;) {
		struct reader *reader = &parallel->readers.items[i];
		if (!reader->has_ended)
			continue;
		rows_write(&parallel->rows, reader->ledger, reader->owner, parallel->tick_s);
		write_growth(parallel, reader);
		close_reader(parallel, i);
	}
	rows_settle(&parallel->rows);
	vec_each (reader, &parallel->readers) {
		rows_write(&parallel->rows, reader->ledger, reader->owner, parallel->tick_s);
		if (last)
			write_growth(parallel, reader);
	}
	if (last && profile_has_table(session->profile, "mpi_caller") && !session->options->pid &&
	    profile_write(
		    session->profile,
		    "SELECT 1 FROM mpi_caller GROUP BY process HAVING max(ranks) AND NOT max(saw_init)"))
		session_notice(
			session,
			"the figures for MPI lack a rank's first calls, made before tare could follow it; "
			"put tare inside the launcher");
}

static void close_parallel(void *state)
{
	struct parallel *parallel = state;
	drop_sites(&parallel->rows.sites);
	vec_each (reader, &parallel->readers)
		drop_ledger_growth(&reader->growth);
	vec_free(&parallel->readers);
	free(parallel);
}

const struct source parallel_source = { .name = "parallel",
					.open = open_parallel,
					.task_event = task_event,
					.beat = beat,
					.flush = flush,
					.close = close_parallel };
