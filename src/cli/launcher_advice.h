// launcher_advice.h: for users who put tare in front of a launcher whose ranks it cannot follow.
#pragma once

#include <stdbool.h>

// Whether the command is a launcher that has a daemon start the program, as srun does.
bool launches_through_daemon(char *const *command);
// If so, prints the command line that works. `verb` is tare's command.
void advise_on_launcher(const char *verb, char *const *command);
