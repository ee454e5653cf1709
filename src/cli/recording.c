#include "cli/recording.h"

#include <string.h>

#include "base/units.h"
#include "cli/launcher_advice.h"
#include "cli/live.h"
#include "cli/record_flags.h"
#include "cli/summary.h"
#include "cli/validation.h"
#include "collect/session_run.h"
#include "profile/names.h"

struct settings {
	struct record_options options;
	struct check_options check;
	bool validate, quiet;
};

static void drop_settings(struct settings *settings)
{
	drop_record_options(&settings->options);
}

// As `pidof` and `pgrep` print them too.
static struct error *add_pids(void *field, const char *text)
{
	struct record_options *options = field;
	size_t before = options->pids.count;
	scoped(mem) char *list = estrdup(text);
	for (char *rest = list, *word; (word = strtok_r(rest, ", \n", &rest));) {
		long pid = 0;
		scoped(error) struct error *error = parse_count(word, &pid);
		if (error || pid <= 0 || pid > INT32_MAX)
			return error_new("'%s' is not a process id", word);
		vec_push(&options->pids, (pid_t)pid);
		options->pid = options->pids.items[0];
	}
	return options->pids.count > before ? NULL : error_new("there is no process id in '%s'", text);
}

static struct error *check_target(const char *name, const struct settings *settings, char **command)
{
	const struct record_options *options = &settings->options;
	if (options->pid && command[0])
		return error_new("give a program or -p, not both; several ids go as -p 41,42");
	if (!options->pid && !command[0])
		return error_new("name a program to profile: tare %s -- ./app", name);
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
static int record(const struct command *command, char **arguments, bool is_live, int *wait_status)
{
	scoped(settings) struct settings settings = { .options = record_options_default() };
	struct error *error = command_parse(command, arguments, &settings);
	error = error ?: check_target(command->name, &settings, arguments);
	if (error)
		return fail_with(EXIT_TARE_FAILED, error);
	if (arguments[0])
		advise_on_launcher(command->name, arguments);
	scoped(session) struct session session = { 0 };
	error = session_open(&session, &settings.options, arguments, print_notice);
	if (!error && is_live && output_is_special(&session.output))
		error = error_new("top reads the profile as it grows, so -o must name a file");
	if (error)
		return session.program.path || settings.options.pid ? fail_with(EXIT_TARE_FAILED, error)
								    : fail_to_start(error);
	error = is_live ? live_run(&session) : session_run(&session);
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

int run_recording(const struct command *command, char **arguments, bool is_live)
{
	int wait_status = 0;
	return record(command, arguments, is_live, &wait_status) ?: end_as_program_did(wait_status);
}

const struct flag record_command_flags[] = {
	{ .group = recording_flags, .offset = offsetof(struct settings, options) },
	{ "pid", 'p', "PID,...", add_pids, offsetof(struct settings, options),
	  "running processes and their children, instead of PROGRAM" },
	{ "duration", 0, "TIME", set_duration, offsetof(struct settings, options.duration),
	  "with -p: leave after this long, not at Ctrl-C" },
	{ "source", 0, NULL, set_true, offsetof(struct settings, options.keep_source),
	  "keep the text of hot source files in the profile" },
	{ "interpreter-frames", 0, NULL, set_true, offsetof(struct settings, options.shows_interpreter),
	  "show Python's own C functions in stacks too" },
	{ "validate", 0, NULL, set_true, offsetof(struct settings, validate),
	  "then rerun as 'tare check' does, with these six:" },
	{ .group = experiment_flags, .offset = offsetof(struct settings, check) },
	{ "quiet", 'q', NULL, set_true, offsetof(struct settings, quiet), "print no summary" },
	{ 0 },
};
