// check_socket.h: tells a `tare check` that cannot hold system calls when the program starts, and what it
// used.
//
// The check listens on a socket, and names its descriptor in a variable to the `tare record` that it runs.
// With a socket of -1, no check is listening and nothing is done.
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/vec.h"

#define CHECK_SOCKET_VARIABLE "TARE_CHECK_SOCKET"

struct check_message {
	enum { CHECK_STARTING, CHECK_EXEC_FAILED, CHECK_REAPED } kind;
	pid_t pid;
	int status; // an errno, or as from wait()
	struct rusage usage;
};

// The socket that the environment names, or -1. No program will inherit it, nor the variable.
int check_socket_take(strings_t *environment);
// Async-signal-safe. CHECK_STARTING is for a process that is about to exec, and waits for a byte in answer.
void check_socket_send(int socket, const struct check_message *message);
