// Function probes, as a source. docs/probes.md explains how they work.
//
//   the follower's thread:  client --> levels --> admission --> windows --> accounts --> states
//   the profile's thread:   rows --> coverage, and samples --> heat
#include "base/thread.h"
#include "collect/probes/rows.h"
#include "follow/locate.h"
#include "unwind/sample.h"

struct probes {
	struct client client;
	struct rows rows;
	struct slow_calls slow;
};

static void close_probes(void *state)
{
	struct probes *probes = state;
	drop_slow_calls(&probes->slow);
	drop_rows(&probes->rows);
	drop_client(&probes->client);
	free(probes);
}

static struct error *open_probes(struct session *session, void **state)
{
	struct probes *probes = ecalloc(1, sizeof(*probes));
	struct client *client = &probes->client;
	probes->rows =
		(struct rows){ session, client, session->options->includes.count ? &probes->slow : NULL };
	slow_calls_init(&probes->slow, session);
	client->follower = &session->follower;
	client->options = session->options;
	struct error *error = selection_init(&client->selection, session->options);
	if (error || (selection_is_empty(&client->selection) && !follower_must_intercept(client->follower))) {
		close_probes(probes);
		return error;
	}
	scoped(mem) char *program = realpath(session->program.executable, NULL);
	client->program = is_java_launcher(program) ? NULL : take(program);
	session->follower.client = client_for_follower(client);
	*state = probes;
	vec_each (pattern, &session->options->includes)
		profile_write(session->profile, "INSERT INTO probe_pattern VALUES (?, ?)", session->run,
			      *pattern);
	return NULL;
}

static void note_frame(struct client *client, struct levels *levels, const struct sample *sample,
		       const struct stack_frame *frame)
{
	if (!frame->symbol || !heat_add(&client->heat, frame->module, frame->symbol, sample->weight) ||
	    !levels)
		return;
	const struct placement *placement = space_find(levels->states.space, frame->module);
	struct probe_state *state = placement ? states_find(&levels->states, placement, frame->symbol) : NULL;
	if (state && (state->counts || state->in_cycle))
		probed_heat_add(&state->heat, sample->time, sample->weight);
}

static void sampled(void *state, const struct sample *sample, const struct call_stack *stack)
{
	struct probes *probes = state;
	if (probes->rows.slow && sample->use != FOR_PROBES)
		slow_calls_add_sample(&probes->slow, sample, stack);
	struct client *client = &probes->client;
	if (sample->use == FOR_STACKS)
		return;
	LOCKED(&client->follower->lock);
	const struct space *space = follower_space_at(client->follower, sample->pid, sample->time);
	struct levels *levels = space ? space->probing : NULL;
	if (levels && stack->is_overhead &&
	    !space_is_intercepting(space, sample->registers.value[DWARF_RIP])) {
		levels->sampled_s += sample->weight;
		levels->samples++;
	}
	heat_begin_sample(&client->heat, sample->weight);
	for (size_t i = 0; !stack->is_overhead && i < stack->depth; i++)
		note_frame(client, levels, sample, &stack->frames[i]);
	for (size_t i = 0; i < stack->folded_count; i++)
		note_frame(client, levels, sample, &stack->folded[i]);
}

static void looked(void *state, const struct look *look)
{
	struct probes *probes = state;
	if (probes->rows.slow)
		slow_calls_add_look(&probes->slow, look);
}

static void on_task_event(void *state, enum task_event event, struct thread *thread)
{
	struct probes *probes = state;
	// Before the follower's first beat, which would else choose late probes blindly.
	if (event == PROCESS_STARTED && thread->process == probes->rows.session->root)
		probes->client.is_sampled = probes->rows.session->is_sampled;
	// Slow calls are unwound by the process's mappings, which are about to go.
	if (event == PROCESS_LEAVING || event == PROCESS_ENDED)
		rows_read_slow_calls(&probes->rows);
}

static void beat(void *state)
{
	struct probes *probes = state;
	if (!probes->client.follower->is_working)
		return;
	probes->client.is_sampled = probes->rows.session->is_sampled;
	rows_read_slow_calls(&probes->rows);
	rows_write_ended(&probes->rows);
}

static void flush(void *state, bool last)
{
	struct probes *probes = state;
	if (probes->client.follower->is_working)
		rows_flush(&probes->rows, last);
}

const struct source probes_source = {
	.name = "probes",
	.open = open_probes,
	.task_event = on_task_event,
	.sampled = sampled,
	.looked = looked,
	.beat = beat,
	.flush = flush,
	.close = close_probes,
};
