// A raw rt_sigaction with a bad pointer gives EFAULT.
// build: gcc -O2 -g {src} -o {out}
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(void)
{
	long r = syscall(SYS_rt_sigaction, SIGSEGV, 8L, 0L, 8L);
	printf("%ld %d\n", r, errno);
	return r != -1 || errno != EFAULT;
}
