// A filter on itself, then threads and a fork.
// build: gcc -O2 -g -pthread {src} -o {out}
// calls: work 3000000
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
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
static void *body(void *p)
{
	run(1000000);
	return p;
}
int main(void)
{
	struct sock_filter f[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
				   BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mremap, 0, 1),
				   BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
				   BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW) };
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, 2, &(struct sock_fprog){ 4, f }))
		return 2;
	pthread_t t;
	int status;
	pthread_create(&t, 0, body, 0);
	if (!fork())
		body(0), _exit(0);
	body(0);
	pthread_join(t, 0);
	wait(&status);
	printf("%d\n", status);
	return status != 0;
}
