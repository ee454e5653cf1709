#include "cli/recording.h"

extern const struct command top_command;

static int run(char **arguments)
{
	return run_recording(&top_command, arguments, true);
}

const struct command top_command = {
	.name = "top",
	.position = 15,
	.operands = "[--] PROGRAM [ARG...]",
	.summary = "Record, and watch the hottest functions and the waits live",
	.examples = "  tare top -- ./server\n"
		    "  tare top -p 4242 -f 'handle_*'\n",
	.flags = record_command_flags,
	.runs_program = true,
	.run = run,
};
