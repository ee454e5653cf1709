#include "cli/rehearsal.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/sweeper.h"
#include "base/text.h"
#include "launch/child.h"
#include "profile/files.h"
#include "report/table.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const char *const counted = "SELECT 1 FROM view_functions WHERE name = 'specimen' AND calls_low > 0";

struct stage {
	char *folder, *profile, *specimen;
};

static void drop_stage(struct stage *stage)
{
	if (stage->folder)
		sweeper_remove(stage->folder);
	free(stage->folder);
	free(stage->profile);
	free(stage->specimen);
}

static struct error *set_stage(struct stage *stage)
{
	stage->specimen = file_in_private_lib("../../libexec/tare-specimen");
	if (access(stage->specimen, X_OK))
		return error_new("%s is missing; build or install tare again", stage->specimen);
	TRY(sweeper_make_folder(&stage->folder));
	stage->profile = eformat("%s/profile.tare", stage->folder);
	return NULL;
}

// Its output and its errors go to the pipe, which is read to its end: the caller frees `*said`. The
// launcher's variables would make a rank of it, so it gets only what the loader needs.
static struct error *start(const char *const *words, pid_t *pid, char **said)
{
	scoped(vec) strings_t variables = { 0 };
	for (char **variable = environ; *variable; variable++)
		if (starts_with(*variable, "LD_") || starts_with(*variable, "TMPDIR="))
			vec_push(&variables, *variable);
	vec_push(&variables, NULL);
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return error_os(errno, "create a pipe");
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	int errnum = posix_spawn(pid, words[0], &actions, NULL, (char *const *)words, variables.items);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	scoped(file) FILE *output = fdopen(ends[0], "r");
	if (errnum)
		return error_os(errnum, "run %s", words[0]);
	if (getdelim(said, &(size_t){ 0 }, '\0', output) < 0)
		free(take(*said));
	return NULL;
}

static int wait_for(pid_t pid)
{
	int status = 0;
	waitpid(pid, &status, 0);
	return shell_status(status);
}

static bool gives_rows(const char *path, const char *query)
{
	scoped(profile) struct profile *profile = NULL;
	scoped(table) struct table table = { 0 };
	scoped(error) struct error *error =
		profile_open(path, &profile) ?: table_from_query(profile, query, &table);
	return !error && table_rows(&table);
}

// It must succeed, and the query must give a row.
static struct error *run_tare(const struct stage *stage, const char *const *flags,
			      const char *const *operands, const char *query, const char *otherwise)
{
	scoped(vec) VEC(const char *) words = { 0 };
	const char *const *parts[] = { WORDS("/proc/self/exe"), flags, WORDS("-q", "-o", stage->profile),
				       operands };
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		for (const char *const *word = parts[i]; *word; word++)
			vec_push(&words, *word);
	vec_push(&words, NULL);
	pid_t pid;
	scoped(mem) char *said = NULL;
	TRY(start(words.items, &pid, &said));
	if (!wait_for(pid) && gives_rows(stage->profile, query))
		return NULL;
	const char *complaint = said && starts_with(said, "tare: ") ? said + strlen("tare: ") : otherwise;
	const char *end = strstr(complaint, "; see 'tare doctor'") ?: strchrnul(complaint, '\n');
	return error_new("%.*s", (int)(end - complaint), complaint);
}

static struct error *rehearse(const char *const *flags, const char *task, const char *query,
			      const char *otherwise)
{
	scoped(stage) struct stage stage = { 0 };
	TRY(set_stage(&stage));
	return run_tare(&stage, flags, WORDS(stage.specimen, task), query, otherwise);
}

struct error *rehearse_probes(void)
{
	return rehearse(
		WORDS("record", "-F", "0", "--budget", "none", "-f", "specimen"), "0",
		"SELECT 1 FROM view_functions WHERE name = 'specimen' AND calls = 100 AND calls_exact",
		"a program's calls were not counted");
}

// The budget has no room for so hot a probe.
struct error *rehearse_switching(void)
{
	return rehearse(WORDS("record", "-F", "0", "--budget", "0.1%", "-f", "specimen"), "watch", counted,
			"a probe could not be taken out of a running program");
}

// The specimen is no child of the tare that attaches.
struct error *rehearse_attaching(void)
{
	scoped(stage) struct stage stage = { 0 };
	TRY(set_stage(&stage));
	pid_t pid;
	scoped(mem) char *said = NULL;
	TRY(start(WORDS(stage.specimen, "watch"), &pid, &said));
	scoped(mem) char *number = eformat("%d", pid);
	struct error *error =
		run_tare(&stage, WORDS("record", "-F", "0", "--budget", "none", "-f", "specimen"),
			 WORDS("-p", number), counted, "a running program's calls were not counted");
	kill(pid, SIGKILL);
	wait_for(pid);
	return error;
}

// On a slow or crowded machine a short run may get none.
struct error *rehearse_sampling(const char *sampler)
{
	static const char *const milliseconds[] = { "30", "300", "2000" };
	struct error *error = NULL;
	for (size_t tries = 0; tries < COUNT_OF(milliseconds) && (error || !tries); tries++) {
		error_free(error);
		error = rehearse(
			WORDS("record", "-x", "*", "-F", "500", "--sampler", sampler), milliseconds[tries],
			"SELECT 1 FROM sample_function JOIN function ON id = function WHERE name = 'main'",
			"a busy program got no samples");
	}
	return error;
}

struct error *rehearse_cache(void)
{
	return rehearse(WORDS("cache"), "0", "SELECT 1 FROM view_cache WHERE name = 'specimen' AND Ir > 0",
			"a program's instructions were not counted");
}
