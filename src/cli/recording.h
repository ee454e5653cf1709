// recording.h: what `record` and `top` both are.
#pragma once

#include "cli/command.h"

extern const struct flag record_command_flags[];

// Gives the exit status, unless it dies as the program did.
int run_recording(const struct command *command, char **arguments, bool is_live);
