// Waits in one way after another, 20 ms at a time, and prints each function's name and its seconds off the
// run queue. `causes N` first starts N threads that wait for work which never comes.
#include <alloca.h>
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FN __attribute__((noipa))

enum { ROUNDS = 6, WAIT_US = 20000 };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;
static struct {
	char entries[256];
	pthread_cond_t answered;
} cache = { .answered = PTHREAD_COND_INITIALIZER };
static int ends[2], client, server, events, ledger[2], failures;

// Its life, less the time for which it was ready to run.
static double clock_s(void)
{
	struct timespec time;
	long long running, ready;
	FILE *clocks = fopen("/proc/thread-self/schedstat", "r");
	failures += fscanf(clocks, "%lld %lld", &running, &ready) != 2;
	fclose(clocks);
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + 1e-9 * (time.tv_nsec - ready);
}

FN static void look_up(void)
{
	failures += pthread_mutex_lock(&table_lock) || pthread_mutex_unlock(&table_lock);
}

FN static void await_answer(void)
{
	struct timespec until;
	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_sec += (until.tv_nsec + 1000L * WAIT_US) / 1000000000;
	until.tv_nsec = (until.tv_nsec + 1000L * WAIT_US) % 1000000000;
	pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&own);
	failures += !pthread_cond_timedwait(&cache.answered, &own, &until);
}

FN static void read_pipe(void)
{
	failures += read(ends[0], &(char){ 0 }, 1) != 1;
}

FN static void read_socket(void)
{
	failures += recv(client, &(char){ 0 }, 1, 0) != 1;
}

FN static void poll_socket(void)
{
	failures += poll(&(struct pollfd){ client, POLLIN }, 1, WAIT_US / 1000) != 0;
}

// A stop would make this one fail.
FN static void epoll_socket(void)
{
	failures += epoll_wait(events, &(struct epoll_event){ 0 }, 1, WAIT_US / 1000) != 0;
}

FN static void lock_file(void)
{
	failures += flock(ledger[0], LOCK_EX) || flock(ledger[0], LOCK_UN);
}

FN static void back_off(void)
{
	failures += usleep(WAIT_US) != 0;
}

FN static void litter(int depth)
{
	if (depth)
		litter(depth - 1);
	failures += getpid() < 0;
}

// Its frame has no fixed size, and holds the return addresses of earlier calls.
FN static void sleep_with_room(size_t size)
{
	char *room = alloca(size);
	__asm__ volatile("" : : "r"(room));
	failures += usleep(WAIT_US) != 0;
}

FN static void sleep_on_litter(void)
{
	litter(40);
	sleep_with_room(2000);
	failures += 0 > getpid();
}

FN static void reap(void)
{
	failures += wait(NULL) < 0;
}

static void unlock_table(void)
{
	pthread_mutex_unlock(&table_lock);
}

static void write_pipe(void)
{
	failures += write(ends[1], "", 1) != 1;
}

static void write_socket(void)
{
	failures += write(server, "", 1) != 1;
}

static void unlock_file(void)
{
	flock(ledger[1], LOCK_UN);
}

static void lock_table(void)
{
	pthread_mutex_lock(&table_lock);
}

static void take_file(void)
{
	flock(ledger[1], LOCK_EX);
}

static void start_child(void)
{
	if (!fork())
		_exit(usleep(WAIT_US));
}

static void *after_a_while(void *release)
{
	usleep(WAIT_US);
	((void (*)(void))release)();
	return NULL;
}

#define STEP(name, ...)                                                                                      \
	{                                                                                                    \
#name, name, __VA_ARGS__                                                                     \
	}

static struct step {
	const char *name;
	void (*wait)(void), (*prepare)(void), (*release)(void);
	double seconds;
} steps[] = {
	STEP(look_up, lock_table, unlock_table),
	STEP(await_answer),
	STEP(read_pipe, NULL, write_pipe),
	STEP(read_socket, NULL, write_socket),
	STEP(poll_socket),
	STEP(epoll_socket),
	STEP(lock_file, take_file, unlock_file),
	STEP(back_off),
	STEP(sleep_on_litter),
	STEP(reap, start_child),
};

FN static void request(struct step *step)
{
	pthread_t other;
	if (step->prepare)
		step->prepare();
	if (step->release && !pthread_create(&other, NULL, after_a_while, step->release))
		pthread_detach(other);
	double start = clock_s();
	step->wait();
	step->seconds += clock_s() - start;
}

FN static void *await_job(void *unused)
{
	pthread_mutex_lock(&queue_lock);
	while (!pthread_cond_wait(&queue_filled, &queue_lock))
		;
	return unused;
}

int main(int count, char **arguments)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	client = socket(AF_INET, SOCK_STREAM, 0);
	events = epoll_create1(0);
	for (int i = 0; i < 2; i++)
		ledger[i] = open("ledger.db", O_CREAT | O_RDWR, 0600);
	if (pipe(ends) || bind(listener, (void *)&address, sizeof(address)) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &(socklen_t){ sizeof(address) }) ||
	    connect(client, (void *)&address, sizeof(address)) ||
	    (server = accept(listener, NULL, NULL)) < 0 ||
	    epoll_ctl(events, EPOLL_CTL_ADD, client, &(struct epoll_event){ EPOLLIN }))
		return 2;
	for (int i = 0; count > 1 && i < atoi(arguments[1]); i++)
		failures += pthread_create(&(pthread_t){ 0 }, NULL, await_job, NULL);
	size_t step_count = sizeof(steps) / sizeof(*steps);
	for (size_t i = 0; i < ROUNDS * step_count; i++)
		request(&steps[i % step_count]);
	printf("port %d\n", ntohs(address.sin_port));
	for (size_t i = 0; i < step_count; i++)
		printf("%s %f\n", steps[i].name, steps[i].seconds);
	return failures != 0;
}
