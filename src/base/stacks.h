// stacks.h: the limits that are set for the program are tare's too, and must not decide its stacks' sizes.
#pragma once

// Sizes the stacks of all later threads, and calls `run` on one that is large enough.
int stacks_run(int (*run)(int argc, char **argv), int argc, char **argv);
