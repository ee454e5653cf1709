// Children made by fork without exec, vfork, posix_spawn, and exec with a cleared environment.
// The forked child returns through frames that were entered in its parent.
// build: gcc -O2 -g {src} -o {out}
// calls: work 1600
// calls: split 2
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#define FN __attribute__((noipa))
extern char **environ;
static int calls;
FN void work(int i)
{
	calls++;
}
static int batch(int n)
{
	calls = 0;
	for (int i = 0; i < n; i++)
		work(i);
	return calls / 100;
}
static int status_of(pid_t p)
{
	int s;
	return waitpid(p, &s, 0) == p && WIFEXITED(s) ? WEXITSTATUS(s) : -1;
}
FN pid_t split(void)
{
	pid_t p = fork();
	__asm__ volatile("" : "+r"(p));
	return p;
}
int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "vfork"))
		return batch(300);
	if (argc > 1 && !strcmp(argv[1], "spawn"))
		return batch(400);
	if (argc > 1 && !strcmp(argv[1], "bare"))
		return batch(500);
	char self[4096] = "", *vfork_args[] = { self, "vfork", NULL };
	if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
		return 2;
	int before = batch(100);
	pid_t p = split();
	if (!p)
		return batch(200);
	int forked = status_of(p);
	if (!(p = vfork()))
		execv(self, vfork_args), _exit(99);
	int vforked = status_of(p);
	if (posix_spawn(&p, self, NULL, NULL, (char *[]){ self, "spawn", NULL }, environ))
		return 2;
	int spawned = status_of(p);
	if (!(p = split()))
		execve(self, (char *[]){ self, "bare", NULL }, (char *[]){ NULL }), _exit(99);
	int bare = status_of(p), after = batch(100);
	printf("before %d fork %d vfork %d spawn %d bare %d after %d\n", before, forked, vforked, spawned,
	       bare, after);
	return !(before == 1 && forked == 2 && vforked == 3 && spawned == 4 && bare == 5 && after == 1);
}
