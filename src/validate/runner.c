#include "validate/runner.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/log.h"
#include "base/signals.h"
#include "base/sweeper.h"
#include "base/text.h"
#include "launch/child.h"
#include "launch/environment.h"
#include "launch/program.h"
#include "profile/files.h"
#include "profile/folder.h"
#include "validate/trial.h"

enum { SHOWN_OUTPUT = 2000, MOST_ATTEMPTS = 4, MOST_DISTURBED_RUNS = 2 };

static int create_scratch_file(const struct runner *runner, const char *name)
{
	scoped(mem) char *path = eformat("%s/%s", runner->scratch, name);
	unlink(path); // A daemon of an earlier run may still write to it.
	return open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

// Every run must read the same bytes, so a pipe is copied.
static struct error *find_input(struct runner *runner)
{
	struct stat status;
	bool is_own = !runner->input || !strcmp(runner->input, "-");
	const char *path = is_own ? "/proc/self/fd/0" : runner->input;
	bool is_file = !stat(path, &status) && S_ISREG(status.st_mode);
	if (is_file || !runner->input) {
		runner->input_path = estrdup(is_file ? path : "/dev/null");
		return NULL;
	}
	scoped(fd) int from = is_own ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (from < 0)
		return error_os(errno, "open %s", runner->input);
	if (S_ISCHR(status.st_mode) && !isatty(from)) {
		runner->input_path = estrdup(path);
		return NULL;
	}
	scoped(fd) int to = create_scratch_file(runner, "input");
	char buffer[1 << 16];
	for (ssize_t size; (size = read(from, buffer, sizeof(buffer)));)
		if (size < 0 || write(to, buffer, size) != size)
			return error_os(errno, "copy %s", runner->input);
	runner->input_path = eformat("%s/input", runner->scratch);
	return NULL;
}

struct error *runner_open(struct runner *runner)
{
	TRY(sweeper_make_folder(&runner->scratch));
	runner->deadline = INFINITY;
	runner->no_filter = filter_holding_check();
	TRY(find_input(runner));
	signal(SIGCHLD, SIG_DFL); // Ignoring it would discard exit statuses.
	return signals_take(&runner->interrupts);
}

struct error *runner_check_arm(const struct runner *runner, const struct arm *arm)
{
	if (!runner->no_filter || arm->is_tare || !arm->tool.count)
		return NULL;
	return error_new("the program cannot be told from the tool: %s. tare's own techniques, --against and "
			 "--with NAME=VALUE work all the same",
			 error_message(runner->no_filter));
}

void drop_runner(struct runner *runner)
{
	if (!runner->scratch)
		return;
	sweeper_remove(runner->scratch);
	free(take(runner->scratch));
	free(take(runner->input_path));
	error_free(take(runner->no_filter));
}

// Its last lines under a heading, or "". The caller frees it.
static char *quote_output(const struct runner *runner, const char *name)
{
	scoped(mem) char *path = eformat("%s/%s", runner->scratch, name);
	scoped(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char tail[SHOWN_OUTPUT + 1];
	off_t skipped = lseek(fd, 0, SEEK_END) - SHOWN_OUTPUT;
	ssize_t size = pread(fd, tail, SHOWN_OUTPUT, skipped > 0 ? skipped : 0);
	while (size > 0 && tail[size - 1] == '\n')
		size--;
	if (size <= 0 || memchr(tail, '\0', size))
		return estrdup("");
	return eformat("\n%s %s:\n%.*s", skipped > 0 ? "The end of its" : "Its", name, (int)size, tail);
}

// Takes over `cause`.
static struct error *describe_failure(const struct runner *runner, char *const *command, struct error *cause)
{
	scoped(error) struct error *owned = cause;
	scoped(mem) char *line = text_shell_words(command);
	scoped(mem) char *output = quote_output(runner, "output");
	scoped(mem) char *errors = quote_output(runner, "error output");
	return error_new("%s\nIts command: %s%s%s", error_message(owned), line, output, errors);
}

// A program whose timer signals keep interrupting its held exit is better left alone there.
static bool spares_exits(const struct runner *runner)
{
	return runner->disturbed_runs >= MOST_DISTURBED_RUNS;
}

// As a shell does. Gives the rest of the command.
static char *const *take_assignments(char *const *command, strings_t *environment)
{
	for (; command[1] && is_assignment(*command); command++) {
		scoped(mem) char *name = estrndup(*command, strcspn(*command, "="));
		environment_set(environment, name, *command + strlen(name) + 1);
	}
	return command;
}

// Fills in the trial's command, streams and limits.
static struct error *execute(struct runner *runner, char *const *command, struct trial *trial,
			     struct outcome *outcome, double *values)
{
	scoped(strings) strings_t environment = environment_inherit();
	command = take_assignments(command, &environment);
	scoped(program) struct program program = { 0 };
	TRY(program_find(command[0], &program));
	const char *input_path = trial->subject ? runner->input_path : "/dev/null";
	scoped(fd) int input = open(input_path, O_RDONLY | O_CLOEXEC);
	if (input < 0)
		return error_os(errno, "open %s", input_path);
	scoped(fd) int output = create_scratch_file(runner, "output");
	scoped(fd) int errors = create_scratch_file(runner, "error output");
	if (output < 0 || errors < 0)
		return error_os(errno, "create a file in %s", runner->scratch);
	trial->holding = runner->no_filter ? &parent_holding : &filter_holding;
	trial->launch = (struct launch){ .path = program.path,
					 .arguments = command,
					 .environment = &environment,
					 .streams = { input, output, errors },
					 .is_recording = trial->launch.is_recording,
					 .spares_exits = spares_exits(runner) };
	trial->interrupts = runner->interrupts;
	trial->deadline = runner->deadline;
	TRY(trial_run(trial, outcome, values));
	LOG("check", "%s ended with wait status %#x%s", program.path, outcome->status,
	    outcome->was_disturbed ? ", and was disturbed" : "");
	runner->interrupted |= outcome->end == TRIAL_INTERRUPTED;
	runner->out_of_time |= outcome->end == TRIAL_OUT_OF_TIME;
	return NULL;
}

static struct error *describe_status(const char *who, int wait_status)
{
	return WIFSIGNALED(wait_status) ? error_new("%s died of signal %d (%s)", who, WTERMSIG(wait_status),
						    strsignal(WTERMSIG(wait_status)))
					: error_new("%s ended with status %d", who, WEXITSTATUS(wait_status));
}

static struct error *prepare(struct runner *runner, struct outcome *outcome)
{
	*outcome = (struct outcome){ 0 };
	if (!runner->prepare)
		return NULL;
	char *command[] = { "/bin/sh", "-c", (char *)runner->prepare, NULL };
	TRY(execute(runner, command, &(struct trial){ .gauges = &(struct gauges){ .passes = 0 } }, outcome,
		    NULL));
	if (outcome->end != TRIAL_ENDED || !outcome->status)
		return NULL;
	return describe_failure(runner, command, describe_status("--prepare", outcome->status));
}

// A tool may hide how the program ended, and may end as it likes when the program is meant to fail.
static struct error *find_fault(const struct runner *runner, const struct arm *arm,
				const struct outcome *outcome)
{
	bool has_tool = arm->is_tare || arm->tool.count || arm->variables.count;
	scoped(mem) char *who =
		eformat(strcmp(arm->name, "baseline") != 0 ? "a run of '%s'" : "a %s run", arm->name);
	if (!outcome->starts && !outcome->guess.likeness)
		return error_new("%s ended with status %d, and never started %s", who,
				 shell_status(outcome->status), arm->program.items[0]);
	bool exited = outcome->starts && outcome->exits == outcome->starts;
	bool is_excused = has_tool && runner->expected_status && exited && WIFEXITED(outcome->status);
	if (WIFSIGNALED(outcome->status) ||
	    (WEXITSTATUS(outcome->status) != runner->expected_status && !is_excused)) {
		scoped(error) struct error *error = describe_status(who, outcome->status);
		bool may_be_normal = !runner->program_calls_exit && exited && !has_tool;
		return error_new("%s%s", error_message(error),
				 may_be_normal ? "; if that is as it should be, say so with --expect-status"
					       : "");
	}
	if (exited && outcome->program_status != runner->expected_status)
		return error_new("in %s the program ended with status %d, and the baseline's is %d", who,
				 outcome->program_status, runner->expected_status);
	if (outcome->exits < outcome->starts && has_tool && runner->program_calls_exit &&
	    !spares_exits(runner))
		return error_new("in %s the program died of a signal", who);
	return NULL;
}

static struct error *read_recording(const char *path, struct gauges *gauges, double *values)
{
	scoped(profile) struct profile *recording = NULL;
	TRY(profile_open(path, &recording));
	return values ? gauges_read_recording(gauges, recording, values) : gauges_discover(gauges, recording);
}

// A run that may have failed of a held call or a stray signal gets another chance, and so does one that was
// paused.
static struct error *run_to_success(struct runner *runner, const struct arm *arm, char *const *command,
				    struct trial *trial, struct outcome *outcome, double *values)
{
	for (int attempt = 1;; attempt++) {
		TRY(prepare(runner, outcome));
		TRY(outcome->end == TRIAL_ENDED ? execute(runner, command, trial, outcome, values) : NULL);
		if (outcome->was_paused && outcome->end == TRIAL_ENDED && attempt < MOST_ATTEMPTS)
			continue;
		struct error *fault = outcome->end == TRIAL_ENDED ? find_fault(runner, arm, outcome) : NULL;
		if (!fault)
			return NULL;
		if (!outcome->was_disturbed || attempt == MOST_ATTEMPTS)
			return describe_failure(runner, command, fault);
		error_free(fault);
		runner->disturbed_runs++;
	}
}

struct error *runner_run(struct runner *runner, struct arm *arm, struct gauges *gauges, size_t pass,
			 double *values)
{
	bool is_recorded = gauges_pass_is_recorded(gauges, pass),
	     is_baseline = !strcmp(arm->name, "baseline");
	scoped(mem) char *recording = eformat("%s/recording", runner->scratch);
	scoped(strings) strings_t command =
		arm_command(arm, recording, is_recorded ? &gauges->recorded : &(strings_t){ 0 });
	scoped(mem) double *unused = ecalloc(gauges->list.count + 1, sizeof(*unused));
	struct trial trial = { .launch.is_recording = arm->is_tare || is_recorded,
			       .subject = &arm->subject,
			       .gauges = gauges,
			       .pass = pass };
	struct outcome outcome;
	unlink(recording);
	folder_remove(recording);
	TRY(run_to_success(runner, arm, command.items, &trial, &outcome, values ?: unused));
	if (outcome.end != TRIAL_ENDED)
		return NULL;
	if (!outcome.starts)
		arm->subject = outcome.guess;
	runner->program_calls_exit |= is_baseline && outcome.exits;
	return is_recorded && (values || is_baseline) ? read_recording(recording, gauges, values) : NULL;
}
