// Records the events that programs publish through libsde.
#include <math.h>

#include "base/log.h"
#include "base/text.h"
#include "collect/sde/changes.h"
#include "collect/sde/contents.h"
#include "collect/sde/listing.h"
#include "collect/sde/substitute.h"
#include "collect/sde/track.h"
#include "wire/sde_pattern.h"

// Heartbeats are skipped when reading would take more than this part of the budget, but not for long.
#define READING_SHARE 0.2
#define LONGEST_GAP_S 1.0

struct sde {
	struct session *session;
	struct sde_channel channel;
	char patterns[SDE_PATTERNS_SIZE];
	bool matched[SDE_PATTERNS_SIZE]; // by where a pattern starts
	bool measures_functions, preloads, sought_copy;
	VEC(struct publisher *) publishers;
	struct contents contents;
	struct changes changes;
	double next_reading;
	double retired_cost_s; // not yet charged
};

static struct error *gather_patterns(struct sde *sde)
{
	size_t used = 0;
	vec_each (event, &sde->session->options->events) {
		if (!starts_with(*event, SDE_NAME_PREFIX))
			continue;
		const char *pattern = *event + strlen(SDE_NAME_PREFIX);
		size_t size = strlen(pattern) + 1;
		if (!strstr(pattern, "::") && !strpbrk(pattern, "*?["))
			return error_new(
				"-e %s names no event: write sde:::LIBRARY::EVENT or 'sde:::LIBRARY::*'",
				*event);
		if (size >= sizeof(sde->patterns) - used)
			return error_new("-e names too many software-defined events; select them with *");
		memcpy(sde->patterns + used, pattern, size);
		used += size;
	}
	return NULL;
}

static bool may_publish(const struct linkage *linkage)
{
	return linkage_any(linkage, defines_sde) || linkage_any(linkage, imports_sde) ||
	       linkage_any(linkage, loads_or_runs) || !linkage->is_dynamic;
}

static bool links_libsde(const struct linkage *linkage)
{
	return linkage_any(linkage, imports_sde) ||
	       (linkage_any(linkage, is_libsde) && !sde_links_namesake(linkage));
}

// The budget may have no room to follow a script as far as such a program.
static bool mentions_publisher(const struct session *session)
{
	vec_each (path, &session->mentions.binaries) {
		if (linkage_reach(*path, &session->environment, true) != REACH_LIKELY)
			continue;
		scoped(linkage) struct linkage linkage = linkage_read(*path, &session->environment);
		if (links_libsde(&linkage))
			return true;
	}
	return false;
}

// Naming events asks for the preload that reaches every process of the run.
static struct error *substitute_by_environment(struct sde *sde, const struct linkage *native)
{
	struct session *session = sde->session;
	if (sde_links_namesake(native))
		return error_new("the program links an unrelated library called libsde");
	TRY(sde_substitute_by_path(&session->environment));
	scoped(linkage) struct linkage substituted = { 0 };
	if (!sde->patterns[0] && linkage_any(native, is_libsde))
		substituted = linkage_read(session->program.executable, &session->environment);
	sde->preloads = sde->patterns[0] || sde_substitute_is_bypassed(&substituted);
	if (sde->preloads)
		sde_preload(&session->environment, OUR_LIBSDE);
	return NULL;
}

static struct error *offer_channel(struct sde *sde, const struct linkage *native)
{
	struct session *session = sde->session;
	TRY(sde_channel_create(&sde->channel));
	memcpy(sde->channel.session->patterns, sde->patterns, sizeof(sde->patterns));
	if (sde->patterns[0] || links_libsde(native))
		TRY(substitute_by_environment(sde, native));
	else if (mentions_publisher(session))
		error_free(substitute_by_environment(sde, native)); // The agent may still do it.
	session->follower.substitute = sde_substitute();
	scoped(mem) char *offer =
		sde_channel_offer(&sde->channel, sde->channel.memory.path, sde->measures_functions);
	environment_set(&session->environment, SDE_SESSION_VARIABLE, offer);
	return NULL;
}

static void close_sde(void *state)
{
	struct sde *sde = state;
	vec_each (publisher, &sde->publishers) {
		sde_channel_release(&sde->channel, (*publisher)->mapping);
		publisher_destroy(*publisher);
	}
	vec_free(&sde->publishers);
	drop_contents(&sde->contents);
	drop_changes(&sde->changes);
	drop_sde_channel(&sde->channel);
	free(sde);
}

static struct error *open_sde(struct session *session, void **state)
{
	const struct record_options *options = session->options;
	scoped(mem) struct sde *sde = ecalloc(1, sizeof(*sde));
	sde->session = session;
	TRY(gather_patterns(sde));
	bool asked = sde->patterns[0];
	if (options->pid)
		return asked ? error_new("software-defined events need the program to be started by tare")
			     : NULL;
	sde->measures_functions = asked && options->includes.count && !options->count_only;

	enum reach reach = linkage_reach(session->program.executable, &session->environment, false);
	scoped(linkage) struct linkage native = { 0 };
	if (reach == REACH_LIKELY)
		native = linkage_read(session->program.executable, &session->environment);
	if (!asked && (reach == REACH_NEVER || (reach == REACH_LIKELY && !may_publish(&native))))
		return NULL;
	scoped(error) struct error *error = offer_channel(sde, &native);
	if (!error) {
		// Variables can be read only while their process is there.
		session->budget.follows_all |= asked;
		session->follower.insists = asked || linkage_any(&native, imports_sde);
		*state = take(sde);
		return NULL;
	}
	close_sde(take(sde));
	if (asked)
		return error_wrap(take(error), "cannot record software-defined events");
	if (linkage_any(&native, imports_sde))
		session_notice(session, "software-defined events are not recorded: %s", error_message(error));
	return NULL;
}

static void accept_publishers(struct sde *sde)
{
	struct session *session = sde->session;
	for (struct sde_mapping mapping; sde_channel_accept(&sde->channel, &mapping);) {
		struct publisher *publisher = publisher_create(mapping);
		publisher->process =
			tasks_thread(&session->tasks, publisher->pid, publisher->pid, session_time(session))
				->process;
		vec_push(&sde->publishers, publisher);
		LOG("sde", "process %d publishes events", publisher->pid);
		__atomic_store_n(&session->follower.insists, true, __ATOMIC_RELAXED);
	}
}

// What the process has spent on our behalf since this was last asked.
static double take_cost(struct publisher *publisher)
{
	uint64_t total = publisher->mapping.window->cost_ns;
	double seconds = total > publisher->cost_ns ? (double)(total - publisher->cost_ns) * 1e-9 : 0;
	publisher->cost_ns = total;
	return seconds;
}

static void note_matches(struct sde *sde, const struct publisher *publisher)
{
	for (const char *pattern = sde->patterns; *pattern; pattern += strlen(pattern) + 1) {
		scoped(mem) char *alone = eformat("%s%c", pattern, '\0');
		bool *matched = &sde->matched[pattern - sde->patterns];
		vec_each (tally, &publisher->tallies)
			*matched = *matched || sde_is_selected(alone, (*tally)->name,
							       tally_latest(publisher, *tally)->kind);
	}
}

static void retire(struct sde *sde, size_t index)
{
	struct session *session = sde->session;
	struct publisher *publisher = sde->publishers.items[index];
	publisher_read(publisher, sde->patterns, publisher->pid, false);
	tracks_flush(session, publisher, true);
	contents_write(&sde->contents, session, publisher);
	changes_add(&sde->changes, session, publisher);
	note_matches(sde, publisher);
	sde->retired_cost_s = fmax(sde->retired_cost_s, take_cost(publisher));
	uint32_t lost = publisher->mapping.window->lost;
	if (lost)
		session_notice(session, "a process had more software-defined events than there is room for");
	session->lost_records += lost;
	sde_channel_release(&sde->channel, publisher->mapping);
	publisher_destroy(publisher);
	vec_swap_remove(&sde->publishers, index);
}

static void update_publishers_of(struct sde *sde, enum task_event event, const struct thread *thread)
{
	accept_publishers(sde);
	for (size_t i = sde->publishers.count; i--;) {
		struct publisher *publisher = sde->publishers.items[i];
		if (publisher->pid != thread->process->pid)
			continue;
		if (event == PROCESS_ENDED ||
		    !publisher_read(publisher, sde->patterns, thread->tid, event == PROCESS_LEAVING))
			retire(sde, i);
	}
}

static void on_task_event(void *state, enum task_event event, struct thread *thread)
{
	struct sde *sde = state;
	pid_t pid = thread->process->pid;
	if (event == PROCESS_LEAVING || event == PROCESS_EXECUTED || event == PROCESS_ENDED)
		update_publishers_of(sde, event, thread);
	if (event == PROCESS_EXECUTED || event == PROCESS_ENDED)
		changes_disconnect(&sde->changes, pid);
	if (sde->measures_functions &&
	    (event == PROCESS_STARTED || event == PROCESS_EXECUTED || event == MODULE_LOADED))
		changes_connect(&sde->changes, sde->session, pid);
}

// Returns what the reading may have cost the program: it takes cache lines, and the lock on its mappings.
static double read_publishers(struct sde *sde)
{
	struct session *session = sde->session;
	double began = clock_own_cpu(), dearest = 0;
	for (size_t i = sde->publishers.count; i--;) {
		struct publisher *publisher = sde->publishers.items[i];
		double start = clock_own_cpu();
		bool runs = publisher_read(publisher, sde->patterns, publisher->pid, false);
		dearest = fmax(dearest, clock_own_cpu() - start);
		if (runs) {
			tracks_sample(session, publisher);
			changes_pace(&sde->changes, session, publisher);
		} else {
			double before = clock_own_cpu();
			retire(sde, i);
			began += clock_own_cpu() - before;
		}
	}
	double spent = clock_own_cpu() - began;
	double share = READING_SHARE * fmin(budget_allowance(&session->budget, session_time(session)), 1);
	sde->next_reading =
		session_time(session) + (spent < share * LONGEST_GAP_S ? spent / share : LONGEST_GAP_S);
	return dearest;
}

static void beat(void *state)
{
	struct sde *sde = state;
	struct session *session = sde->session;
	accept_publishers(sde);
	double reading = sde->publishers.count && session_time(session) >= sde->next_reading
				 ? read_publishers(sde)
				 : 0;
	double inside = sde->retired_cost_s;
	vec_each (publisher, &sde->publishers)
		inside = fmax(inside, take_cost(*publisher));
	sde->retired_cost_s = 0;
	budget_charge(&session->budget, COST_SDE, exactly(reading + fmin(inside, session_time(session))));
}

// It was loaded where there was no agent, by a program that tare did not foresee.
static void warn_if_bypassed(struct session *session)
{
	map_each (entry, &session->modules.by_file) {
		const struct module *module = entry->pointer;
		if (module && starts_with(module->image->name, "libsde.so") &&
		    sde_is_other_libsde(module->image->path))
			session_notice(session,
				       "a process used %s, whose events tare cannot see; record them with -e "
				       "'sde:::*'",
				       module->image->path);
	}
}

// Nothing can be done about it, so the program's start need not wait for the search.
static void warn_of_own_copy(struct sde *sde)
{
	if (!sde->sought_copy && linkage_holds_other_copy(sde->session->program.executable))
		session_notice(sde->session,
			       "software-defined events are not recorded: the program holds its "
			       "own copy of libsde; link the shared one");
	sde->sought_copy = true;
}

static void finish(struct sde *sde)
{
	struct session *session = sde->session;
	accept_publishers(sde);
	while (sde->publishers.count)
		retire(sde, sde->publishers.count - 1);
	contents_finish(&sde->contents, session, sde->patterns);
	changes_write(&sde->changes, session);
	for (const char *pattern = sde->patterns; *pattern; pattern += strlen(pattern) + 1)
		if (!sde->matched[pattern - sde->patterns])
			session_notice(session, "no event matched sde:::%s; see 'tare list events PROGRAM'",
				       pattern);
	if (!sde->preloads)
		warn_if_bypassed(session);
	uint32_t unrecorded = sde->channel.session->unrecorded;
	if (unrecorded)
		session_notice(session,
			       "%u processes could not reach tare to publish software-defined events",
			       unrecorded);
}

static void flush(void *state, bool last)
{
	struct sde *sde = state;
	warn_of_own_copy(sde);
	if (last)
		finish(sde);
	vec_each (publisher, &sde->publishers)
		tracks_flush(sde->session, *publisher, false);
}

const struct source sde_source = {
	.name = "sde",
	.open = open_sde,
	.task_event = on_task_event,
	.beat = beat,
	.flush = flush,
	.close = close_sde,
	.list_events = sde_list_events,
};
