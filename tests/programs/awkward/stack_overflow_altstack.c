// Stack overflows are caught on an alternate stack.
// build: gcc -O2 -g -pthread {src} -o {out}
// calls: work 500
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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
static sigjmp_buf back;
static char other[65536];
static int caught;
FN int dive(int n)
{
	volatile int r = dive(n + 1);
	return r;
}
static void overflowed(int s)
{
	run(100);
	siglongjmp(back, 1);
}
static void *body(void *p)
{
	sigaltstack(&(stack_t){ .ss_sp = other, .ss_size = sizeof other }, 0);
	while (caught < 5)
		if (sigsetjmp(back, 1))
			caught++;
		else
			dive(0);
	return p;
}
int main(void)
{
	pthread_t t;
	pthread_attr_t a;
	pthread_attr_init(&a);
	pthread_attr_setstacksize(&a, 256 << 10);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = overflowed, .sa_flags = SA_ONSTACK }, 0);
	pthread_create(&t, &a, body, 0);
	pthread_join(t, 0);
	printf("%d\n", caught);
}
