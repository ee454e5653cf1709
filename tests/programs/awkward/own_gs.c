// The program sets gs for itself while another thread runs.
// build: gcc -O2 -g -pthread {src} -o {out}
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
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
static long area[4] = { 42 };
static void *body(void *p)
{
	run(200000);
	return p;
}
int main(void)
{
	pthread_t t;
	long v, base;
	pthread_create(&t, 0, body, 0);
	run(1000);
	syscall(SYS_arch_prctl, ARCH_SET_GS, area);
	run(1000);
	pthread_join(t, 0);
	pthread_create(&t, 0, body, 0);
	pthread_join(t, 0);
	__asm__ volatile("mov %%gs:0,%0" : "=r"(v));
	syscall(SYS_arch_prctl, ARCH_GET_GS, &base);
	printf("%ld %d\n", v, base == (long)area);
	return v != 42;
}
