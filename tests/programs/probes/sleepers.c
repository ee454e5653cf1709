// Each thread sleeps in a system call of a kind that a stop disturbs: with a timeout of two seconds, or in
// the middle of a transfer that goes on when the input closes. Prints each call's name, whether it ended as
// it should, and how long it took. With an argument, each is the only thread of a process.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TIMEOUT_S = 2, SIZE = 1 << 20 };

static char pattern[SIZE];
static int timed[2], woken[2], halves[2], pipes[2][2];
static pthread_barrier_t *start;

static bool epoll(void)
{
	return epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, 1000 * TIMEOUT_S) == 0;
}

static bool signals(void)
{
	sigset_t none;
	sigemptyset(&none);
	return sigtimedwait(&none, NULL, &(struct timespec){ TIMEOUT_S }) < 0 && errno == EAGAIN;
}

static bool semaphore(void)
{
	int id = semget(IPC_PRIVATE, 1, 0600);
	bool expired = semtimedop(id, &(struct sembuf){ 0, -1 }, 1, &(struct timespec){ TIMEOUT_S }) &&
		       errno == EAGAIN;
	return !semctl(id, 0, IPC_RMID) && expired;
}

static bool socket_timeout(void)
{
	setsockopt(timed[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ TIMEOUT_S }, sizeof(struct timeval));
	return recv(timed[0], &(char){ 0 }, 1, 0) < 0 && errno == EAGAIN;
}

static bool socket_woken(void)
{
	char byte = 0;
	setsockopt(woken[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 1000 }, sizeof(struct timeval));
	return read(woken[0], &byte, 1) == 1 && byte == '!';
}

static bool wait_for_all(void)
{
	char bytes[8];
	return recv(halves[0], bytes, 8, MSG_WAITALL) == 8 && !memcmp(bytes, "halfmore", 8);
}

static bool pipe_write(void)
{
	return write(pipes[0][1], pattern, SIZE) == SIZE;
}

static bool pipe_writev(void)
{
	struct iovec pieces[] = { { pattern, 10 },
				  { pattern + 10, SIZE / 2 - 10 },
				  { pattern + SIZE / 2, SIZE / 2 } };
	return writev(pipes[1][1], pieces, 3) == SIZE;
}

static struct sleeper {
	const char *name;
	bool (*sleep)(void);
	pthread_t thread;
} sleepers[] = { { "timed epoll", epoll },         { "timed signals", signals },
		 { "timed semaphore", semaphore }, { "timed socket", socket_timeout },
		 { "socket", socket_woken },       { "waitall", wait_for_all },
		 { "write", pipe_write },          { "writev", pipe_writev } };

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void *run(void *context)
{
	struct sleeper *sleeper = context;
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	pthread_barrier_wait(start);
	double began = now();
	bool is_right = sleeper->sleep();
	printf("%s,%d,%.3f\n", sleeper->name, is_right, now() - began);
	return NULL;
}

int main(int argc, char **argv)
{
	enum { COUNT = sizeof(sleepers) / sizeof(*sleepers) };
	static char received[SIZE];
	for (int i = 0; i < SIZE; i++)
		pattern[i] = (char)(i % 251);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	socketpair(AF_UNIX, SOCK_STREAM, 0, timed);
	socketpair(AF_UNIX, SOCK_STREAM, 0, woken);
	socketpair(AF_UNIX, SOCK_STREAM, 0, halves);
	if (pipe(pipes[0]) || pipe(pipes[1]) || write(halves[1], "half", 4) != 4)
		return 1;
	start = mmap(NULL, sizeof(*start), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_barrierattr_t sharing;
	pthread_barrierattr_init(&sharing);
	pthread_barrierattr_setpshared(&sharing, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(start, &sharing, COUNT + 1);
	for (int i = 0; i < COUNT; i++)
		if (argc == 1)
			pthread_create(&sleepers[i].thread, NULL, run, &sleepers[i]);
		else if (!fork())
			return run(&sleepers[i]) != NULL;
	pthread_barrier_wait(start);
	puts("ready");
	fflush(stdout);
	getchar();
	int failures = write(halves[1], "more", 4) != 4 || write(woken[1], "!", 1) != 1;
	for (int i = 0; i < 2; i++)
		failures += fread(received, SIZE, 1, fdopen(pipes[i][0], "r")) != 1 ||
			    memcmp(received, pattern, SIZE);
	for (int i = 0; i < COUNT; i++)
		failures += argc == 1 ? pthread_join(sleepers[i].thread, NULL) : wait(NULL) < 0;
	return failures;
}
