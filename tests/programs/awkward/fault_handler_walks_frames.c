// A crash handler walks frame pointers from the signal's context.
// build: gcc -O2 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls {src} -o {out}
// calls: crash 1
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#define FN __attribute__((noipa))
extern char __executable_start[], etext[];
FN void report(int s, siginfo_t *i, void *context)
{
	char **fp = (char **)((ucontext_t *)context)->uc_mcontext.gregs[REG_RBP];
	int own = 0;
	for (int n = 0; n < 2; n++, fp = (char **)fp[0])
		own += fp[1] >= __executable_start && fp[1] < etext;
	printf("%d\n", own);
	exit(own != 2);
}
FN int *nowhere(void)
{
	return NULL;
}
FN void crash(void)
{
	*nowhere() = 1;
}
FN void outer(void)
{
	crash();
}
int main(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = report, .sa_flags = SA_SIGINFO }, 0);
	outer();
	return 2;
}
