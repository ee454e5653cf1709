#include "base/units.h"
#include "cli/launcher_advice.h"
#include "cli/record_flags.h"
#include "cli/summary.h"
#include "cli/validation.h"
#include "collect/session.h"
#include "profile/names.h"

extern const struct command record_command;

struct settings {
	struct record_options options;
	struct check_options check;
	bool validate, quiet;
};

static void drop_settings(struct settings *settings)
{
	drop_record_options(&settings->options);
}

static struct error *set_pid(void *field, const char *text)
{
	long pid = 0;
	TRY(parse_count(text, &pid));
	*(pid_t *)field = (pid_t)pid;
	return pid > 0 && pid <= INT32_MAX ? NULL : error_new("'%s' is not a process id", text);
}

static struct error *check_target(const struct settings *settings, char **command)
{
	const struct record_options *options = &settings->options;
	if (options->pid && command[0])
		return error_new("give a program or -p PID, not both");
	if (!options->pid && !command[0])
		return error_new("name a program to profile: tare record -- ./app");
	if (!options->pid && options->duration > 0)
		return error_new(
			"--duration goes with -p; a program that tare starts is recorded to its end");
	const struct check_options *check = &settings->check;
	if (!settings->validate && (check->margin > 0 || check->runs || check->max_time > 0 || check->input ||
				    check->prepare || check->seed))
		return error_new(
			"--margin, --runs, --max-time, --input, --prepare and --seed go with --validate");
	return settings->validate ? validation_check_setting(command) : NULL;
}

static struct error *conclude(struct session *session, const struct settings *settings)
{
	return save_and_summarise(&session->output, session->profile, settings->quiet, "", "more")
		       ?: take(session->failure);
}

// Returns tare's own exit status if it failed; else 0, with the program's in `*wait_status`.
static int record(char **arguments, int *wait_status)
{
	scoped(settings) struct settings settings = { .options = record_options_default() };
	struct error *error = command_parse(&record_command, arguments, &settings);
	error = error ?: check_target(&settings, arguments);
	if (error)
		return fail_with(EXIT_TARE_FAILED, error);
	if (arguments[0])
		advise_on_launcher("record", arguments);
	scoped(session) struct session session = { 0 };
	error = session_open(&session, &settings.options, arguments, print_notice);
	if (error)
		return session.program.path || settings.options.pid ? fail_with(EXIT_TARE_FAILED, error)
								    : fail_to_start(error);
	error = session_run(&session);
	if (error)
		return fail_to_start(error);
	*wait_status = session.child.status;
	if (!settings.options.pid) // There Ctrl-C is the usual way to leave.
		profile_note_interruption(session.profile, session.run, session.child.interrupted_by);
	if (settings.validate)
		error = validate_recording(&session, &settings.check, arguments, settings.quiet);
	int own_status = fail_with(EXIT_TARE_FAILED, conclude(&session, &settings));
	own_status = fail_with_lines(EXIT_TARE_FAILED, error_wrap(error, "--validate")) ?: own_status;
	return *wait_status ? 0 : own_status; // The program's failure is the greater news.
}

static int run(char **arguments)
{
	int wait_status = 0;
	return record(arguments, &wait_status) ?: end_as_program_did(wait_status);
}

const struct command record_command = {
	.name = "record",
	.position = 10,
	.operands = "[--] PROGRAM [ARG...]",
	.summary = "Profile a program's functions within an overhead budget",
	.examples = "  tare record -- ./app input.dat\n"
		    "  tare record --budget 1% -f 'solver::*' -f @blas -- ./app\n"
		    "  tare record -p 4242 --duration 10s\n"
		    "  tare record --count-only -f 'libc.so*:malloc' -- python3 script.py\n",
	.flags =
		(const struct flag[]){
			{ .group = recording_flags, .offset = offsetof(struct settings, options) },
			{ "pid", 'p', "PID", set_pid, offsetof(struct settings, options.pid),
			  "a running process, instead of PROGRAM" },
			{ "duration", 0, "TIME", set_duration, offsetof(struct settings, options.duration),
			  "with -p: leave after this long, not at Ctrl-C" },
			{ "source", 0, NULL, set_true, offsetof(struct settings, options.keep_source),
			  "keep the text of hot source files in the profile" },
			{ "interpreter-frames", 0, NULL, set_true,
			  offsetof(struct settings, options.shows_interpreter),
			  "show Python's own C functions in stacks too" },
			{ "validate", 0, NULL, set_true, offsetof(struct settings, validate),
			  "then rerun as 'tare check' does, with these six:" },
			{ .group = experiment_flags, .offset = offsetof(struct settings, check) },
			{ "quiet", 'q', NULL, set_true, offsetof(struct settings, quiet),
			  "print no summary" },
			{ 0 },
		},
	.runs_program = true,
	.run = run,
};
