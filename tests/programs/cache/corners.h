// corners.h: a program that runs a table of checks on the machine under it, and prints how each went.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

struct corner {
	const char *name;
	bool (*holds)(void);
};

#define CORNER(name)                                                                                         \
	{                                                                                                    \
#name, name                                                                                  \
	}
#define REGISTERS(context) (((ucontext_t *)(context))->uc_mcontext.gregs)

static inline void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
	sigaction(signal, &(struct sigaction){ .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags },
		  NULL);
}

static inline uint8_t *map_pages(void *at, size_t count, int protection)
{
	return mmap(at, count * 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static inline int status_of(pid_t child)
{
	int status = -1;
	waitpid(child, &status, 0);
	return status;
}

// Each runs in a process of its own.
static inline int run_corners(const struct corner *corner)
{
	int failed = 0;
	for (; corner->name; corner++) {
		pid_t child = fork();
		if (!child)
			_exit(!corner->holds());
		int status = status_of(child);
		failed += status != 0;
		printf("%s: %#x\n", corner->name, status);
		fflush(stdout);
	}
	return failed;
}
