#include <string.h>

#include "base/signals.h"
#include "base/stacks.h"
#include "base/suggest.h"
#include "cli/command.h"
#include "launch/program.h"
#include "registry/commands.h"
#include "registry/features.h"

#define DECLARE(name) extern const struct command name##_command;
#define ADDRESS(name) &name##_command,

EACH_COMMAND(DECLARE)
static const struct command *commands[] = { EACH_COMMAND(ADDRESS) };

static int by_position(const void *a, const void *b)
{
	return ORDER((*(const struct command *const *)a)->position,
		     (*(const struct command *const *)b)->position);
}

static void print_usage(FILE *out)
{
	fputs("tare profiles unmodified programs within an overhead budget.\n\n"
	      "usage: tare COMMAND [options] ...\n\nCommands:\n",
	      out);
	qsort(commands, COUNT_OF(commands), sizeof(void *), by_position);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nStart with 'tare record -- ./app'. 'tare COMMAND --help' has more.\n", out);
}

static int run_command(const char *name, char **arguments)
{
	struct suggester near = { .wanted = name };
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (!strcmp(commands[i]->name, name))
			return commands[i]->run(arguments);
		suggester_offer(&near, commands[i]->name);
	}
	suggester_offer(&near, "--help");
	suggester_offer(&near, "--version");
	scoped(program) struct program program = { 0 };
	scoped(error) struct error *no_program = program_find(name, &program);
	scoped(mem) char *advice = near.count   ? estrdup(suggester_text(&near))
				   : no_program ? estrdup("; see 'tare --help'")
						: eformat("; 'tare record -- %s' profiles it", name);
	return fail_with(EXIT_ERROR, error_new("there is no command '%s'%s", name, advice));
}

static int run_tare(int argc, char **argv)
{
	signals_survive_truncation();
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_ERROR;
	}
	bool wants_help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
	if (wants_help && argv[2])
		return run_command(argv[2], (char *[]){ "--help", NULL });
	if (wants_help)
		print_usage(stdout);
	else if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V"))
		printf("tare %s\nbuilt with: %s\nbuilt without: %s\n", TARE_VERSION, FEATURES_BUILT,
		       FEATURES_LEFT_OUT);
	else
		return run_command(argv[1], argv + 2);
	return fail_with(EXIT_ERROR, finish_stream(stdout, "the output"));
}

int main(int argc, char **argv)
{
	return stacks_run(run_tare, argc, argv);
}
