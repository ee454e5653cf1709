// A debugger in small: the child asks to be traced, and executes.
// build: gcc -O2 -g -pthread {src} -o {out}
// calls: work 200
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>
#define FN __attribute__((noipa))
FN long work(long x)
{
	return 3 * x + 1;
}
static long run(int n)
{
	long s = 0;
	for (int i = 0; i < n; i++)
		s += work(i);
	return s;
}
int main(int argc, char **argv)
{
	if (argc > 1)
		return run(100) != 14950;
	int status = run(100) != 14950;
	pid_t child = fork();
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execl(argv[0], argv[0], "again", NULL);
		_exit(9);
	}
	while (waitpid(child, &status, 0) > 0 && WIFSTOPPED(status))
		ptrace(PTRACE_CONT, child, 0, 0);
	printf("%d\n", status);
	return status != 0;
}
