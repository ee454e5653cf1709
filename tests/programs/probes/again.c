// Shares its memory with a child, and turns the time-stamp counter off and on, many times over.
// build: gcc -O2 -g {src} -o {out}
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static int count(void *children)
{
	return ++*(int *)children;
}

int main(void)
{
	static char stack[1 << 16];
	int children = 0;
	for (int i = 0; i < 100; i++) {
		waitpid(clone(count, stack + sizeof(stack), CLONE_VM | SIGCHLD, &children), NULL, 0);
		prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
		prctl(PR_SET_TSC, PR_TSC_ENABLE);
	}
	return printf("%d\n", children) < 0;
}
