#include "cli/recording.h"

extern const struct command record_command;

static int run(char **arguments)
{
	return run_recording(&record_command, arguments, false);
}

const struct command record_command = {
	.name = "record",
	.position = 10,
	.operands = "[--] PROGRAM [ARG...]",
	.summary = "Profile a program's functions within an overhead budget",
	.examples = "  tare record -- ./app input.dat\n"
		    "  tare record --budget 1% -f 'solver::*' -f @blas -- ./app\n"
		    "  tare record -p 4242,4250 --duration 10s\n"
		    "  tare record --count-only -f 'libc.so*:malloc' -- python3 script.py\n",
	.flags = record_command_flags,
	.runs_program = true,
	.run = run,
};
