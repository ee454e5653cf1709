#include "cli/help.h"

#include "report/terminal.h"

void help_print_row(const char *term, const char *meaning)
{
	int indent = printf("  %-25s  ", term);
	terminal_write_wrapped(meaning, indent, indent, stdout);
}

static void print_flag(const struct flag *flag)
{
	scoped(mem) char *letter = flag->letter ? eformat("-%c,", flag->letter) : NULL;
	scoped(mem) char *term = eformat("%-4s--%s %s", letter ?: "", flag->name, flag->value ?: "");
	help_print_row(term, flag->help);
}

void help_print(const struct command *command, const struct flag *flags, size_t count)
{
	printf("usage: tare %s [options]%s%s\n\n%s.\n\nOptions:\n", command->name,
	       *command->operands ? " " : "", command->operands, command->summary);
	for (size_t i = 0; i < count; i++)
		print_flag(&flags[i]);
	if (command->more_help)
		command->more_help();
	printf("\nExamples:\n%s", command->examples);
}
