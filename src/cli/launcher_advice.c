#include "cli/launcher_advice.h"

#include <string.h>

#include "base/text.h"
#include "cli/command.h"
#include "launch/program.h"

bool launches_through_daemon(char *const *command)
{
	static const char *const launchers[] = { "srun", "aprun", "jsrun", NULL };
	return matches_any(base_name(command[0]), launchers);
}

// The launcher's options end at the first word that can be run. An option's value may be such a word too, as
// in "-p test", so one that follows an option counts only if no other does.
static char *const *find_program(char *const *command)
{
	static const char *const bare_options[] = { "-[A-Za-z]", "--?*", NULL };
	char *const *doubtful = NULL;
	for (char *const *word = command + 1; *word; word++) {
		scoped(program) struct program program = { 0 };
		scoped(error) struct error *error = program_find(*word, &program);
		if (error)
			continue;
		if (!matches_any(word[-1], bare_options) || strchr(word[-1], '='))
			return word;
		doubtful = doubtful ?: word;
	}
	return doubtful;
}

void advise_on_launcher(const char *verb, char *const *command)
{
	if (!launches_through_daemon(command))
		return;
	char *const *program = find_program(command);
	scoped(vec) strings_t launcher = { 0 };
	for (char *const *word = command; word < (program ?: command + 1); word++)
		vec_push(&launcher, *word);
	vec_push(&launcher, NULL);
	scoped(mem) char *before = text_shell_words(launcher.items);
	scoped(mem) char *after = program ? text_shell_words(program) : estrdup("PROGRAM");
	print_noticef("%s has a daemon start the ranks, so this profiles only %s itself. Put tare inside: "
		      "%s tare %s -o job.tare -- %s",
		      base_name(command[0]), base_name(command[0]), before, verb, after);
}
