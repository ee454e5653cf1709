#include "base/clock.h"
#include "base/text.h"
#include "cli/record_flags.h"
#include "cli/summary.h"
#include "cli/validation.h"
#include "profile/names.h"
#include "profile/output.h"
#include "report/overview.h"

extern const struct command check_command;

struct settings {
	struct record_options recording;
	struct check_options check;
	bool quiet;
};

static void drop_settings(struct settings *settings)
{
	drop_record_options(&settings->recording);
	drop_strings(&settings->check.tools);
	drop_strings(&settings->check.rebuilt);
}

static struct error *parse(char **arguments, struct settings *settings)
{
	TRY(command_parse(&check_command, arguments, settings));
	if (!arguments[0])
		return error_new("name a program to check: tare check -- ./app");
	if (settings->check.expected_status > 255)
		return error_new("--expect-status: an exit status is at most 255");
	return validation_check_setting(arguments);
}

static struct error *conclude(struct profile *profile, struct output *output, bool quiet)
{
	scoped(error) struct error *unsaved = save_profile(output, profile);
	TRY(overview_write_verdicts(profile, stdout));
	TRY(finish_stream(stdout, "the verdicts"));
	if (!quiet && !unsaved)
		print_where_to_look(output, " --view trials", "every run");
	return take(unsaved);
}

static struct error *check(char **arguments, bool *perturbed)
{
	scoped(settings) struct settings settings = { .recording = record_options_default() };
	TRY(parse(arguments, &settings));
	scoped(output) struct output output = { 0 };
	TRY(output_init(&output, settings.recording.output, getpid()));
	scoped(profile) struct profile *profile = NULL;
	TRY(profile_create(&profile));
	scoped(mem) char *command_line = text_shell_words(arguments);
	int64_t run = profile_add_run(profile, "check", command_line);
	scoped(experiment) struct experiment experiment = { 0 };
	TRY(experiment_open(&experiment, &settings.check, &settings.recording, false, arguments));

	struct error *failure = validation_run(&experiment, settings.quiet, profile, run, perturbed);
	profile_write(profile, "UPDATE run SET exit_status = ?, complete = ?, wall_s = ? WHERE id = ?",
		      sql_integer_if(!failure, settings.check.expected_status),
		      !failure && !experiment.runner.interrupted, clock_now() - experiment.began, run);
	if (!failure)
		return conclude(profile, &output, settings.quiet);
	// The runs before the one that failed may have taken long.
	if (experiment.blocks)
		fail_with(EXIT_ERROR, save_profile(&output, profile));
	return failure;
}

static int run(char **arguments)
{
	bool perturbed = false;
	return fail_with_lines(EXIT_ERROR, check(arguments, &perturbed)) ?: perturbed ? EXIT_FINDING : 0;
}

#define FIELD(name) offsetof(struct settings, name)

const struct command check_command = {
	.name = "check",
	.position = 30,
	.operands = "[--] PROGRAM [ARG...]",
	.summary = "Find out which counters stay valid under a way of measuring",
	.examples = "  tare check -- ./app\n"
		    "  tare check --budget 1% -e page-faults,cache-misses -- ./app\n"
		    "  tare check --with 'perf record -g' --with 'uftrace record -P.' -- ./app\n"
		    "  tare check --against ./app-instrumented --input queries.txt -- ./app\n",
	.flags =
		(const struct flag[]){
			{ "with", 0, "COMMAND", add_text, FIELD(check.tools),
			  "judge this tool, put in front of the program" },
			{ "against", 0, "PROGRAM", add_text, FIELD(check.rebuilt),
			  "judge this rebuilt program" },
			{ .group = experiment_flags, .offset = FIELD(check) },
			{ "expect-status", 0, "N", set_count, FIELD(check.expected_status),
			  "the exit status of a good run (0)" },
			{ .group = recording_flags, .offset = FIELD(recording) },
			{ "quiet", 'q', NULL, set_true, FIELD(quiet), "print only the verdicts" },
			{ 0 },
		},
	.runs_program = true,
	.run = run,
};
