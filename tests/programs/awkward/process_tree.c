// Raw fork and clone, a daemon, system, a failed exec, and exec from a second thread.
// build: gcc -O2 -g -pthread {src} -o {out}
// calls: work 600
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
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
static char stack[16384] __attribute__((aligned(16)));
static int cloned(void *p)
{
	return run(100) != 14950;
}
static void *leave(void *p)
{
	execl("/dev/null", "x", NULL);
	run(100);
	execl(p, p, "again", NULL);
	return 0;
}
int main(int argc, char **argv)
{
	if (argc > 1)
		return printf("%ld\n", run(100)) < 0;
	int status, ends[2];
	char c;
	pthread_t t;
	if (!syscall(SYS_fork))
		_exit(cloned(0));
	if (wait(&status) < 0 || status)
		return 1;
	clone(cloned, stack + sizeof stack, CLONE_VM | SIGCHLD, 0);
	if (wait(&status) < 0 || status || pipe(ends))
		return 2;
	if (!fork())
		_exit(daemon(0, 0) || cloned(0));
	close(ends[1]);
	if (read(ends[0], &c, 1) || wait(&status) < 0 || system("exit 3") != 3 << 8)
		return 3;
	run(100);
	pthread_create(&t, 0, leave, argv[0]);
	pause();
}
