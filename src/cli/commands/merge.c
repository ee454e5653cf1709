#include "profile/merge.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/sweeper.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/progress_bar.h"
#include "profile/files.h"
#include "profile/output.h"
#include "profile/pool.h"
#include "profile/privacy.h"
#include "report/overview.h"

extern const struct command merge_command;

struct settings {
	const char *output;
	bool quiet;
	long kept; // ranks; 0 for all
};

// The result grows under this name, which an interrupted merge must not leave behind.
static struct error *start_unfinished(const struct output *output, char **unfinished)
{
	scoped(mem) char *real = realpath(output->path, NULL);
	*unfinished = eformat("%s.%d.part", real ?: output->path, getpid());
	sweeper_add_file(*unfinished);
	signal(SIGXFSZ, SIG_IGN);
	scoped(fd) int fd = open(*unfinished, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return fd < 0 ? error_os(errno, "write %s", output->path) : NULL;
}

// Only now is it known whose source it holds.
static struct error *put_in_place(struct output *output, struct profile *merged, const char *unfinished)
{
	mode_t mask = umask(0);
	umask(mask);
	chmod(unfinished,
	      file_mode_to_replace(output->path) & profile_mode_for_source(merged, unfinished) & ~mask);
	return output_adopt(output, unfinished);
}

static void drop_unfinished(char **unfinished)
{
	if (*unfinished)
		sweeper_remove(*unfinished);
	free(*unfinished);
}

static struct error *add_all(struct merger *merger, char **inputs, bool quiet)
{
	size_t count = 0;
	while (inputs[count])
		count++;
	scoped(progress_bar) struct progress_bar progress = { .hidden = quiet };
	double began = clock_now();
	for (size_t done = 1; done <= count; done++) {
		TRY(merger_add(merger, inputs[done - 1]));
		progress_bar_show(&progress, done, count, (clock_now() - began) * (count - done) / done);
	}
	return NULL;
}

// A file never shrinks, so what is left after pooling is copied to another.
static struct error *copy_pooled(struct profile *whole, long kept, struct profile *into)
{
	TRY(profile_pool_ranks(whole, kept));
	scoped(merger) struct merger *merger = NULL;
	TRY(merger_create(into, &merger));
	TRY(merger_copy(merger, whole));
	return merger_finish(merger);
}

static struct error *merge_into(struct output *output, char **inputs, bool quiet, long kept)
{
	bool is_stream = output_is_special(output);
	scoped(unfinished) char *unfinished = NULL;
	TRY(is_stream ? NULL : start_unfinished(output, &unfinished));
	scoped(profile) struct profile *merged = NULL;
	TRY(profile_create_on_disk(is_stream ? "" : unfinished, &merged));
	scoped(profile) struct profile *whole = NULL;
	TRY(kept ? profile_create_on_disk("", &whole) : NULL);
	scoped(merger) struct merger *merger = NULL;
	TRY(merger_create(whole ?: merged, &merger));
	TRY(add_all(merger, inputs, quiet));
	TRY(merger_finish(merger));
	TRY(kept ? copy_pooled(whole, kept, merged) : NULL);
	TRY(is_stream ? profile_save(merged, output->path) : put_in_place(output, merged, unfinished));
	vec_each (notice, merger_notices(merger))
		print_notice(*notice);
	if (quiet)
		return NULL;
	size_t files = merger_files(merger);
	print_noticef("merged %s profile%s into %s", format_count((int64_t)files).text, plural(files),
		      output->path);
	return overview_write_lost_ranks(merged, stderr);
}

static struct error *merge(char **arguments)
{
	struct settings settings = { 0 };
	TRY(command_parse(&merge_command, arguments, &settings));
	if (!arguments[0] || !settings.output)
		return error_new("name the profiles and the result: tare merge a.tare b.tare -o all.tare");
	scoped(output) struct output output = { 0 };
	TRY(output_init_file(&output, settings.output, getpid()));
	return merge_into(&output, arguments, settings.quiet, settings.kept);
}

static int run(char **arguments)
{
	return fail_with(EXIT_ERROR, merge(arguments));
}

const struct command merge_command = {
	.name = "merge",
	.position = 80,
	.operands = "PROFILE... -o PROFILE",
	.summary = "Join profiles, or a job's folder of ranks, into one file",
	.examples = "  tare merge job.tare -o job-merged.tare\n"
		    "  tare merge monday.tare tuesday.tare -o both.tare\n",
	.flags =
		(const struct flag[]){
			{ "output", 'o', "FILE", set_text, offsetof(struct settings, output),
			  "the result; %p pid, %h host, %q{VAR}" },
			{ "keep", 0, "N", set_count, offsetof(struct settings, kept),
			  "add up the functions and stacks of all but the N busiest ranks" },
			{ "quiet", 'q', NULL, set_true, offsetof(struct settings, quiet),
			  "print only what was left out" },
			{ 0 },
		},
	.run = run,
};
