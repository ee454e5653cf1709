#include "validate/experiment.h"

#include <math.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "validate/plan.h"

static struct error *add_arms(struct experiment *experiment, const struct record_options *recording,
			      bool validates)
{
	const struct check_options *options = &experiment->options;
	arms_t *arms = &experiment->arms;
	if (validates || is_configured(recording))
		TRY(arms_add_recording(arms, recording, validates, experiment->runner.scratch));
	vec_each (line, &options->tools)
		TRY(error_wrap(arms_add_tool(arms, *line), "--with"));
	vec_each (line, &options->rebuilt)
		TRY(error_wrap(arms_add_rebuilt(arms, *line), "--against"));
	return arms->count > BASELINES ? NULL : arms_add_usual(arms);
}

struct error *experiment_open(struct experiment *experiment, const struct check_options *options,
			      const struct record_options *recording, bool validates, char *const *command)
{
	*experiment = (struct experiment){
		.options = *options,
		.runner = { .input = options->input,
			    .prepare = options->prepare,
			    .expected_status = (int)options->expected_status },
	};
	experiment->options.margin = options->margin > 0 ? options->margin : DEFAULT_MARGIN;
	experiment->options.seed =
		options->seed ?: (long)(hash_number((uint64_t)(1e6 * clock_now())) % 999999) + 1;
	experiment->random = experiment->options.seed;
	TRY(arms_add_baselines(&experiment->arms, command));
	TRY(gauges_choose(&experiment->gauges, &recording->events, validates, validates));
	TRY(runner_open(&experiment->runner));
	TRY(add_arms(experiment, recording, validates));
	vec_each (arm, &experiment->arms)
		TRY(error_wrap(runner_check_arm(&experiment->runner, arm), "--with '%s'", arm->name));
	return NULL;
}

static void say(const struct experiment *experiment, const char *format, ...) PRINTF_LIKE(2);

static void say(const struct experiment *experiment, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	scoped(mem) char *message = evformat(format, arguments);
	va_end(arguments);
	experiment->listener.say(experiment->listener.context, message);
}

static size_t block_runs(const struct experiment *experiment)
{
	return experiment->arms.count * experiment->gauges.passes;
}

// With the warm-up, which has one baseline.
static size_t total_runs(const struct experiment *experiment, size_t blocks)
{
	return (blocks + 1) * block_runs(experiment) - experiment->gauges.passes;
}

// By the latest runs, since a warm-up is slow.
static double block_seconds(const struct experiment *experiment)
{
	size_t count = experiment->trials.count, warm_up = total_runs(experiment, 0);
	size_t first = count >= warm_up + block_runs(experiment) ? warm_up : 0;
	if (count == first)
		return NAN;
	double seconds = clock_now() - experiment->began - experiment->trials.items[first].start_s;
	return seconds / (double)(count - first) * (double)block_runs(experiment);
}

static double time_limit(const struct experiment *experiment)
{
	const struct check_options *options = &experiment->options;
	return options->max_time > 0 ? options->max_time : options->runs ? INFINITY : DEFAULT_MAX_TIME_S;
}

// How many blocks there is time for, with those that are done.
static size_t affordable_blocks(const struct experiment *experiment)
{
	double left = fmax(experiment->began + time_limit(experiment) - clock_now(), 0);
	return experiment->blocks + (size_t)fmin(left / block_seconds(experiment), 1e9);
}

static bool is_cut_short(const struct experiment *experiment)
{
	return experiment->runner.interrupted || experiment->runner.out_of_time;
}

static struct error *run_trial(struct experiment *experiment, size_t arm, size_t block, size_t pass)
{
	size_t done = experiment->trials.count, total = total_runs(experiment, experiment->planned_blocks);
	experiment->listener.progress(experiment->listener.context, done, total,
				      block_seconds(experiment) / (double)block_runs(experiment) *
					      (double)(total - done));
	size_t gauges = experiment->gauges.list.count;
	scoped(mem) double *values = block ? ecalloc(gauges, sizeof(*values)) : NULL;
	for (size_t i = 0; values && i < gauges; i++)
		values[i] = NAN;
	double start_s = clock_now() - experiment->began;
	TRY(runner_run(&experiment->runner, &experiment->arms.items[arm], &experiment->gauges, pass, values));
	if (!is_cut_short(experiment))
		vec_push(&experiment->trials, { arm, block, pass, start_s, take(values) });
	return NULL;
}

// In order, so that a program which fails by itself is not blamed on a tool.
static struct error *warm_up(struct experiment *experiment)
{
	for (size_t arm = 0; arm < experiment->arms.count; arm = arm ? arm + 1 : BASELINES)
		for (size_t pass = 0; pass < experiment->gauges.passes && !is_cut_short(experiment); pass++)
			TRY(run_trial(experiment, arm, 0, pass));
	return NULL;
}

static struct error *run_block(struct experiment *experiment)
{
	size_t arms = experiment->arms.count;
	scoped(mem) size_t *order = ecalloc(arms, sizeof(*order));
	for (size_t pass = 0; pass < experiment->gauges.passes; pass++) {
		plan_order(order, arms, &experiment->random);
		for (size_t i = 0; i < arms && !is_cut_short(experiment); i++)
			TRY(run_trial(experiment, order[i], experiment->blocks + 1, pass));
	}
	experiment->blocks += !is_cut_short(experiment);
	return NULL;
}

// The default limit yields to the pilot: else a long program would get no verdict at all.
// And the first block is always tried, since a warm-up says little about how long it takes.
static struct error *run_planned_blocks(struct experiment *experiment)
{
	while (experiment->blocks < experiment->planned_blocks && !is_cut_short(experiment)) {
		bool is_owed = experiment->blocks < (experiment->options.max_time > 0 ? 1 : PILOT_BLOCKS);
		if (!is_owed && affordable_blocks(experiment) <= experiment->blocks) {
			experiment->runner.out_of_time = true;
			break;
		}
		TRY(run_block(experiment));
	}
	return NULL;
}

static void plan_from_pilot(struct experiment *experiment)
{
	scoped(vec) VEC(struct judgement) pilot = { 0 };
	for (size_t arm = BASELINES; arm < experiment->arms.count; arm++)
		for (size_t gauge = 0; gauge < experiment->gauges.list.count; gauge++)
			vec_push(&pilot, experiment_judge(experiment, arm, gauge));
	size_t blocks = experiment->planned_blocks =
		plan_blocks(pilot.items, pilot.count, affordable_blocks(experiment));
	if (blocks > experiment->blocks)
		say(experiment, "after the pilot: %zu runs of each, %zu in all; about %s more", blocks,
		    total_runs(experiment, blocks),
		    format_duration((double)(blocks - experiment->blocks) * block_seconds(experiment)).text);
}

static void announce(const struct experiment *experiment)
{
	const struct check_options *options = &experiment->options;
	size_t passes = experiment->gauges.passes, techniques = experiment->arms.count - BASELINES;
	scoped(mem) char *in_passes = passes > 1 ? eformat(", in %zu passes", passes) : estrdup("");
	scoped(mem) char *then =
		options->runs ? estrdup("")
			      : eformat(", then more as the noise demands: at most %zu in all, within %s",
					total_runs(experiment, MOST_BLOCKS),
					format_duration(time_limit(experiment)).text);
	say(experiment,
	    "running the program %zu times (a warm-up, then %zu of each: two baselines and %zu "
	    "technique%s%s)%s",
	    total_runs(experiment, experiment->planned_blocks), experiment->planned_blocks, techniques,
	    plural(techniques), in_passes, then);
}

struct error *experiment_run(struct experiment *experiment, const struct experiment_listener *listener)
{
	experiment->listener = *listener;
	experiment->began = clock_now();
	if (!experiment->gauges.passes)
		return NULL;
	if (experiment->options.max_time > 0)
		experiment->runner.deadline = experiment->began + experiment->options.max_time;
	experiment->planned_blocks = experiment->options.runs ?: PILOT_BLOCKS;
	announce(experiment);
	TRY(warm_up(experiment));
	TRY(run_planned_blocks(experiment));
	if (experiment->options.runs || is_cut_short(experiment))
		return NULL;
	plan_from_pilot(experiment);
	return run_planned_blocks(experiment);
}

struct judgement experiment_judge(const struct experiment *experiment, size_t arm, size_t gauge)
{
	const struct gauge *judged = &experiment->gauges.list.items[gauge];
	scoped(mem) struct block *blocks = ecalloc(experiment->blocks + 1, sizeof(*blocks));
	vec_each (trial, &experiment->trials) {
		if (!trial->block || trial->block > experiment->blocks || trial->pass != judged->pass)
			continue;
		struct block *block = &blocks[trial->block - 1];
		if (trial->arm < BASELINES || trial->arm == arm)
			*(trial->arm == arm ? &block->measured : &block->baselines[trial->arm]) =
				trial->values[gauge];
	}
	size_t count = 0;
	for (const struct block *block = blocks; block < blocks + experiment->blocks; block++)
		if (isfinite(block->baselines[0] + block->baselines[1] + block->measured))
			blocks[count++] = *block;

	struct criteria criteria = { .margin = experiment->options.margin, .floor = judged->floor };
	vec_each (other, &experiment->gauges.list)
		criteria.comparisons +=
			other->kind == GAUGE_UNAVAILABLE ? 0 : experiment->arms.count - BASELINES;
	struct judgement judgement = judge(blocks, count, &criteria);
	if (judged->kind == GAUGE_UNAVAILABLE || (experiment->blocks && !count))
		judgement.verdict = VERDICT_UNAVAILABLE;
	return judgement;
}

void drop_experiment(struct experiment *experiment)
{
	vec_each (trial, &experiment->trials)
		free(trial->values);
	vec_free(&experiment->trials);
	drop_runner(&experiment->runner);
	drop_gauges(&experiment->gauges);
	drop_arms(&experiment->arms);
}
