// Threads sleep in calls that a stop could cut short or stretch, while a hot function has its probe switched.
// Each prints what its call gave.
#include <pthread.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { SIZE = 1 << 20, PIECES = 64, TIMEOUT_MS = 600 };

static int pipe_ends[2], sockets[2];
static char sent[SIZE], received[SIZE];
static volatile int has_timed_out;

__attribute__((noipa)) long tiny(long x)
{
	return x * 3 + 12345;
}

static void *wait_for_nothing(void *unused)
{
	long result = epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, TIMEOUT_MS);
	has_timed_out = 1;
	return (void *)result;
}

static void *write_all(void *unused)
{
	return (void *)write(pipe_ends[1], sent, SIZE);
}

static void *receive_all(void *unused)
{
	return (void *)recv(sockets[0], received, SIZE, MSG_WAITALL);
}

static void work(void)
{
	for (long i = 0; i < 4000000; i++)
		tiny(i);
}

int main(void)
{
	void *(*const jobs[])(void *) = { wait_for_nothing, write_all, receive_all };
	pthread_t threads[3];
	if (pipe(pipe_ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets))
		return 1;
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, jobs[i], NULL);
	static char piece[SIZE / PIECES];
	for (int i = 0; i < PIECES; i++) {
		work();
		if (read(pipe_ends[0], piece, sizeof(piece)) <= 0 ||
		    write(sockets[1], piece, sizeof(piece)) <= 0)
			return 1;
	}
	// A timeout that started again at every stop would never end.
	while (!has_timed_out)
		work();
	for (int i = 0; i < 3; i++) {
		void *result;
		pthread_join(threads[i], &result);
		printf("%ld\n", (long)result);
	}
}
