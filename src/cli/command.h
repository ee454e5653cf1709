// command.h: one of tare's commands. commands/NAME.c defines NAME_command, which registers it.
#pragma once

#include <stdio.h>

#include "base/vec.h"

enum exit_status {
	EXIT_FINDING = 1,
	EXIT_ERROR = 2,
	// Commands that run a program end as it did, so their own failures take the shell's reserved
	// statuses.
	EXIT_TARE_FAILED = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

// Parses a flag's text into its field. The text is NULL for a flag without a value.
typedef struct error *flag_setter(void *field, const char *text);

struct flag {
	const char *name;  // without dashes
	char letter;       // or 0
	const char *value; // its placeholder in --help, or NULL if it takes none
	flag_setter *set;
	size_t offset; // of the field in the command's settings
	const char *help;
	const struct flag *group; // instead of the above: shared flags, whose struct is at `offset`
};

#define SHOW_SECRETS_HELP "do not mask passwords and keys in command lines"
#define OUTPUT_HELP "the profile (profile.tare); %p pid, %h host, %q{VAR}"

struct command {
	const char *name;
	int position; // in --help
	const char *operands, *summary, *examples;
	const struct flag *flags; // ends with a zeroed row
	bool runs_program;        // flags end at the first operand
	void (*more_help)(void);
	// `arguments` follow the command's name, and end with NULL. Returns the exit status.
	int (*run)(char **arguments);
};

flag_setter set_true, set_text, set_count, set_duration,
	set_percent;            // bool, const char *, long, double, double
flag_setter set_format;         // const struct format *
flag_setter add_text, add_list; // strings_t; a list is split at commas

// Fills in `settings`, and moves the operands to the front of `arguments`, ending them with NULL.
// For --help it prints the help and exits.
struct error *command_parse(const struct command *command, char **arguments, void *settings);

void print_notice(const char *message);
void print_noticef(const char *format, ...) PRINTF_LIKE(1);
struct profile;
// For output that has no place for every mark: names the counters that `record --validate` found perturbed.
void warn_of_perturbed(struct profile *profile, const char *path);
// Prints and frees the error, and returns `status`; returns 0 for success.
int fail_with(int status, struct error *error);
// The same for an error of several lines.
int fail_with_lines(int status, struct error *error);
// The same for a program that could not be started: 127, 126 or 125 by the error's errno.
int fail_to_start(struct error *error);
// Dies of the signal that the program died of, or else returns its exit status.
int end_as_program_did(int wait_status);
// Closes an output stream, and fails if anything could not be written. `name` is for the message.
struct error *finish_stream(FILE *out, const char *name);
