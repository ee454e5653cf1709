// onlooker.h: tells a `tare check` that cannot hold system calls when the program starts, and what it used.
//
// The check listens on a socket, and names its descriptor in a variable to the `tare record` that it runs.
// With a socket of -1, nobody is looking on and nothing is done.
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/vec.h"

#define ONLOOKER_VARIABLE "TARE_ONLOOKER"

struct onlooker_news {
	enum { NEWS_STARTING, NEWS_EXEC_FAILED, NEWS_REAPED } kind;
	pid_t pid;
	int status; // an errno, or as from wait()
	struct rusage usage;
};

// The socket that the environment names, or -1. No program will inherit it, nor the variable.
int onlooker_take(strings_t *environment);
// Async-signal-safe. NEWS_STARTING is for a process that is about to exec, and waits for a byte in answer.
void onlooker_tell(int socket, const struct onlooker_news *news);
