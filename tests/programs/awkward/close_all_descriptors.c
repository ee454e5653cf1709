// Closes every descriptor above 2, then expects to be given the lowest numbers and to be the only
// user of its new pipes.
// build: gcc -O2 -g -pthread {src} -o {out}
// calls: work 150000
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
static long sum;
__attribute__((noipa)) void work(long i)
{
	sum += i;
}
static void *batch(void *arg)
{
	for (int i = 0; i < 50000; i++)
		work(i);
	return NULL;
}
int main(void)
{
	int fd[16][2], in_order = 0, clean = 0;
	pthread_t t;
	batch(NULL);
	for (int i = 3; i < 1024; i++)
		close(i);
	syscall(SYS_close_range, 3, ~0U, 0);
	for (int i = 0; i < 16; i++) {
		if (pipe2(fd[i], O_NONBLOCK) || write(fd[i][1], "x", 1) != 1)
			return 2;
		in_order += fd[i][0] == 3 + 2 * i && fd[i][1] == 4 + 2 * i;
	}
	batch(NULL);
	if (pthread_create(&t, NULL, batch, NULL))
		return 2;
	pthread_join(t, NULL);
	for (int i = 0; i < 16; i++) {
		char buf[64];
		clean += read(fd[i][0], buf, sizeof buf) == 1 && buf[0] == 'x';
	}
	printf("sum %ld in_order %d clean %d\n", sum, in_order, clean);
	return !(sum == 3749925000 && in_order == 16 && clean == 16);
}
