// The program makes rdtsc fault, with a call under way, and goes on to start a thread and a process.
// build: gcc -O2 -g -pthread {src} -o {out}
// calls: work 4000
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#define FN __attribute__((noipa))
FN long work(long x)
{
	return 3 * x + 100000;
}
FN void *run(void *sum)
{
	for (int i = 0; i < 1000; i++)
		*(long *)sum += work(i);
	return NULL;
}
FN int turn_off(void)
{
	return prctl(PR_SET_TSC, PR_TSC_SIGSEGV) != 0;
}
int main(void)
{
	long sum = 0;
	int status;
	pthread_t thread;
	run(&sum);
	sum += turn_off();
	run(&sum);
	pthread_create(&thread, NULL, run, &sum);
	pthread_join(thread, NULL);
	if (!fork())
		_exit(run(&sum) != NULL);
	wait(&status);
	printf("%ld %d\n", sum, status);
}
