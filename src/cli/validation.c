#include "cli/validation.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/launcher_advice.h"
#include "cli/progress_bar.h"
#include "profile/names.h"
#include "profile/rank.h"
#include "validate/results.h"

#define FIELD(name) offsetof(struct check_options, name)

enum { MOST_RUNS = 1000000 };

static struct error *set_margin(void *field, const char *text)
{
	TRY(parse_percent(text, field));
	double share = *(double *)field;
	return share > 0 && share < 1 ? NULL : error_new("the margin must be above 0%% and below 100%%");
}

static struct error *set_runs(void *field, const char *text)
{
	TRY(parse_count(text, field));
	long runs = *(long *)field;
	return runs >= 1 && runs <= MOST_RUNS ? NULL
					      : error_new("give 1 to %d runs; a verdict takes at least %d",
							  MOST_RUNS, FEWEST_BLOCKS);
}

static struct error *set_limit(void *field, const char *text)
{
	TRY(parse_duration(text, field));
	return *(double *)field > 0 ? NULL : error_new("the limit must be above 0, such as 5min");
}

const struct flag experiment_flags[] = {
	{ "margin", 0, "PERCENT", set_margin, FIELD(margin), "a change that counts as none (5%)" },
	{ "runs", 0, "N", set_runs, FIELD(runs), "runs of each arm; without it, a pilot decides" },
	{ "max-time", 0, "TIME", set_limit, FIELD(max_time),
	  "for all runs (60s, or the pilot if that is longer)" },
	{ "input", 0, "FILE", set_text, FIELD(input),
	  "standard input of each compared run; - is tare's own" },
	{ "prepare", 0, "COMMAND", set_text, FIELD(prepare), "a shell command to run before each of them" },
	{ "seed", 0, "N", set_count, FIELD(seed), "repeats an earlier order of runs" },
	{ 0 },
};

struct error *validation_check_setting(char *const *command)
{
	if (!command[0])
		return error_new("a check runs the program many times, so it needs its command");
	// srun is also how one gets onto a compute node at all.
	struct rank rank = rank_of_self();
	if (rank.launcher && (rank.count != 1 || strcmp(rank.launcher, "Slurm") != 0))
		return error_new(
			"a check runs the program many times, which a single rank of a job cannot do; put it "
			"outside, on one machine: tare check -- mpirun -n 2 ./app");
	if (launches_through_daemon(command))
		return error_new(
			"%s has a daemon start the ranks, out of a check's sight; use mpirun on one machine",
			base_name(command[0]));
	return NULL;
}

static void say(void *bar, const char *message)
{
	drop_progress_bar(bar);
	if (!((struct progress_bar *)bar)->hidden)
		print_notice(message);
}

static void show_progress(void *bar, size_t done, size_t total, double seconds_left)
{
	progress_bar_show(bar, done, total, seconds_left);
}

// Takes over the message.
static void note(struct profile *profile, int64_t run, char *message)
{
	print_notice(message);
	profile_add_notice(profile, run, message);
	free(message);
}

struct error *validation_run(struct experiment *experiment, bool quiet, struct profile *profile, int64_t run,
			     bool *perturbed)
{
	struct progress_bar bar = { .hidden = quiet };
	struct stat input;
	if (!experiment->options.input && !fstat(STDIN_FILENO, &input) && S_ISFIFO(input.st_mode))
		say(&bar, "the compared runs do not get the pipe on standard input; --input gives them "
			  "something to read");
	if (experiment->gauges.lacks_hardware)
		say(&bar, "hardware counters are left out: this machine offers none");
	struct error *error =
		experiment_run(experiment, &(struct experiment_listener){ say, show_progress, &bar });
	drop_progress_bar(&bar);
	if (experiment->runner.interrupted || experiment->runner.out_of_time)
		note(profile, run,
		     eformat("the check %s after %zu of %zu runs of each",
			     experiment->runner.interrupted ? "was interrupted" : "reached its --max-time",
			     experiment->blocks, experiment->planned_blocks));
	if (!error || experiment->blocks)
		*perturbed = results_store(experiment, profile, run);
	return error;
}

struct error *validate_recording(struct session *session, const struct check_options *options,
				 char *const *command, bool quiet)
{
	if (WIFSIGNALED(session->child.status) || session->child.interrupted_by)
		return error_new("the program was ended by a signal");
	struct check_options same_ending = *options;
	same_ending.expected_status = WEXITSTATUS(session->child.status);
	error_free(output_update(&session->output, session->profile)); // The last save reports any failure.
	child_destroy(&session->child);                                // It has the signals.
	scoped(experiment) struct experiment experiment = { 0 };
	bool perturbed = false;
	TRY(experiment_open(&experiment, &same_ending, session->options, true, command));
	return validation_run(&experiment, quiet, session->profile, session->run, &perturbed);
}
