#include <sched.h>
#include <sys/param.h>

#include "base/units.h"
#include "cli/command.h"
#include "cli/launcher_advice.h"
#include "cli/progress_line.h"
#include "cli/summary.h"
#include "profile/names.h"
#include "simulate/simulation.h"

// More threads than this find nothing to do for a program with one thread.
enum { MOST_DEFAULT_THREADS = 15 };

extern const struct command cache_command;

struct settings {
	struct simulation_options options;
	bool quiet;
	const char *collect_at_start; // NULL leaves it to the toggles.
};

static void drop_settings(struct settings *settings)
{
	drop_strings(&settings->options.model.toggles);
}

static struct error *set_geometry(void *field, const char *text)
{
	return geometry_parse(text, field);
}

static struct error *set_threads(void *field, const char *text)
{
	long count;
	TRY(parse_count(text, &count));
	if (count > MAX_SIMULATION_THREADS)
		return error_new("at most %d simulation threads are supported", MAX_SIMULATION_THREADS);
	*(unsigned *)field = count;
	return NULL;
}

static unsigned default_threads(void)
{
	cpu_set_t cpus;
	int cores = sched_getaffinity(0, sizeof(cpus), &cpus) ? CPU_SETSIZE : CPU_COUNT(&cpus);
	return MIN(cores - 1, MOST_DEFAULT_THREADS);
}

static void show_progress(double elapsed_s, uint64_t record_bytes)
{
	scoped(mem) char *text = eformat(" tare: %.0f s, %s of trace simulated", elapsed_s,
					 format_size((double)record_bytes).text);
	progress_line_show(text);
}

static void show_notice(const char *message)
{
	progress_line_clear();
	print_notice(message);
}

static struct error *settle_model(struct model *model, const char *collect_at_start)
{
	model->collects_at_start = !model->toggles.count;
	if (collect_at_start)
		TRY(error_wrap(set_true(&model->collects_at_start, collect_at_start), "--collect-atstart"));
	if (!model->cache_sim && (model->data || model->miss_curve))
		return error_new("%s needs the caches that --cache-sim=no leaves out",
				 model->data ? "--data" : "--mrc");
	return NULL;
}

// Returns tare's own exit status if it failed; else 0, with the program's in `*wait_status`.
static int simulate(char **arguments, int *wait_status)
{
	scoped(settings) struct settings settings = { .options.model = { .cache_sim = true,
									 .instruments_at_start = true,
									 .threads = default_threads() } };
	struct error *error = command_parse(&cache_command, arguments, &settings)
				      ?: settle_model(&settings.options.model, settings.collect_at_start);
	if (!error && !arguments[0])
		error = error_new("name a program to simulate: tare cache -- ./app");
	if (error)
		return fail_with(EXIT_TARE_FAILED, error);
	advise_on_launcher("cache", arguments);
	settings.options.show_progress = settings.quiet ? NULL : show_progress;
	scoped(simulation) struct simulation simulation = { 0 };
	error = simulation_open(&simulation, &settings.options, arguments, show_notice);
	if (error && !simulation.program.path)
		return fail_to_start(error);
	error = error ?: simulation_run(&simulation);
	progress_line_clear();
	if (error)
		return fail_with(EXIT_TARE_FAILED, error);
	*wait_status = simulation.child.status;
	profile_note_interruption(simulation.profile, simulation.run, simulation.child.interrupted_by);
	int own_status = fail_with(EXIT_TARE_FAILED,
				   save_and_summarise(&simulation.output, simulation.profile, settings.quiet,
						      " --view cache-lines", "source lines"));
	return *wait_status ? 0 : own_status;
}

static int run(char **arguments)
{
	int wait_status = 0;
	return simulate(arguments, &wait_status) ?: end_as_program_did(wait_status);
}

#define OPTION(field) offsetof(struct settings, options.field)

const struct command cache_command = {
	.name = "cache",
	.position = 20,
	.operands = "[--] PROGRAM [ARG...]",
	.summary = "Simulate a program's caches and branch prediction",
	.examples = "  tare cache -- ./app input.dat\n"
		    "  tare cache --D1=48K,12,64 --LL=32M,16,64 --branch-sim -- ./app\n"
		    "  tare cache --data -- ./app\n"
		    "  tare cache --cache-sim=no --toggle-collect=solve -- ./app\n",
	.flags =
		(const struct flag[]){
			{ "output", 'o', "FILE", set_text, OPTION(output), OUTPUT_HELP },
			{ "I1", 0, "SIZE,WAYS,LINE", set_geometry, OPTION(model.levels[LEVEL_I1]),
			  "the instruction cache (this machine's)" },
			{ "D1", 0, "SIZE,WAYS,LINE", set_geometry, OPTION(model.levels[LEVEL_D1]),
			  "the data cache" },
			{ "LL", 0, "SIZE,WAYS,LINE", set_geometry, OPTION(model.levels[LEVEL_LL]),
			  "the last-level cache" },
			{ "branch-sim", 0, NULL, set_true, OPTION(model.branch_sim),
			  "also simulate branch prediction" },
			{ "mrc", 0, NULL, set_true, OPTION(model.miss_curve),
			  "also give the miss ratio for each cache size" },
			{ "data", 0, NULL, set_true, OPTION(model.data),
			  "also charge misses to data, and find shared lines" },
			{ "callers", 0, NULL, set_true, OPTION(model.callers),
			  "also count along the call graph" },
			{ "cache-sim", 0, "yes|no", set_true, OPTION(model.cache_sim),
			  "with no, count only instructions, and far faster" },
			{ "toggle-collect", 0, "FUNCTION", add_text, OPTION(model.toggles),
			  "count only within it; may have * and ?" },
			{ "collect-atstart", 0, "yes|no", set_text,
			  offsetof(struct settings, collect_at_start),
			  "whether threads start out counting (yes, unless toggled)" },
			{ "instr-at-start", 0, "yes|no", set_true, OPTION(model.instruments_at_start),
			  "with no, wait for the program's client request" },
			{ "instr-atstart", 0, "yes|no", set_true, OPTION(model.instruments_at_start),
			  "the same, as Callgrind spells it" },
			{ "jobs", 'j', "N", set_threads, OPTION(model.threads),
			  "simulation threads, or 0 (one for each other core)" },
			{ "no-source", 0, NULL, set_true, OPTION(omit_source),
			  "keep no source text in the profile" },
			{ "quiet", 'q', NULL, set_true, offsetof(struct settings, quiet),
			  "print no summary or progress" },
			{ 0 },
		},
	.runs_program = true,
	.run = run,
};
