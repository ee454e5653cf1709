// dormitory IDLERS [busy|dozing]: threads sleep in calls that a stop would cut short, and IDLERS more on a
// lock. With "busy" another works all along; with "dozing" several nap for microseconds, with all signals
// blocked. At each line of input the main thread signals the idlers, whose handler calls `woken`. When the
// input closes, all wake up and call it once more. Prints how many results were wrong, and the worker's
// longest pause in seconds.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MOST_THREADS = 1024, DOZERS = 4, LONG_S = 600 };

static atomic_long wrong;
static atomic_int is_over;
static int bell[2], messages[2], spliced[2];
static sem_t beds, handled;
static double longest_pause;

__attribute__((noipa)) long woken(long x)
{
	return x + 1;
}

__attribute__((noipa)) long step(long x)
{
	return x * 3 + 1;
}

static void *get_up(int is_right)
{
	wrong += !is_right || woken(1) != 2;
	return NULL;
}

static void *in_epoll(void *unused)
{
	struct epoll_event event = { EPOLLIN };
	int poller = epoll_create1(0);
	epoll_ctl(poller, EPOLL_CTL_ADD, bell[0], &event);
	return get_up(epoll_wait(poller, &event, 1, 1000 * LONG_S) == 1);
}

// It has one of its two messages already.
static void *in_recvmmsg(void *unused)
{
	struct iovec byte = { &(char){ 0 }, 1 };
	struct mmsghdr two[2] = { { { .msg_iov = &byte, .msg_iovlen = 1 } },
				  { { .msg_iov = &byte, .msg_iovlen = 1 } } };
	return get_up(recvmmsg(messages[0], two, 2, 0, NULL) == 2);
}

static void *in_splice(void *unused)
{
	return get_up(splice(spliced[0], NULL, open("/dev/null", O_WRONLY), NULL, 1, 0) == 1);
}

// Likewise with events. No gate can follow the call: the C library's is in syscall().
static void *in_io_getevents(void *unused)
{
	aio_context_t context = 0;
	if (syscall(SYS_io_setup, 2, &context))
		return in_epoll(NULL);
	struct iocb polls[] = {
		{ .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = bell[1], .aio_buf = POLLOUT },
		{ .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = bell[0], .aio_buf = POLLIN }
	};
	syscall(SYS_io_submit, context, 2, (struct iocb *[]){ polls, polls + 1 });
	struct io_event events[2];
	register void *buffer __asm__("r10") = events, *timeout __asm__("r8") = &(struct timespec){ LONG_S };
	long result = SYS_io_getevents;
	__asm__ volatile("jmp 2f\n1: jmp 3f\n2: syscall\n4: jmp 1b\n jmp 4b\n3:"
			 : "+a"(result)
			 : "D"(context), "S"(2), "d"(2), "r"(buffer), "r"(timeout)
			 : "rcx", "r11", "memory");
	return get_up(result == 2);
}

static void on_signal(int number)
{
	woken(0);
	sem_post(&handled);
}

static void *idle(void *unused)
{
	while (sem_wait(&beds))
		;
	return get_up(1);
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void *work(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	for (double last = now(), next; !is_over; last = next) {
		for (long i = 0; i < 100; i++)
			wrong += step(i) != 3 * i + 1;
		next = now();
		longest_pause = next - last > longest_pause ? next - last : longest_pause;
	}
	return NULL;
}

static void *doze(void *unused)
{
	sigset_t mask;
	sigfillset(&mask);
	pthread_sigmask(SIG_BLOCK, &mask, NULL);
	for (long i = 0; !is_over; i++) {
		wrong += usleep(i % 500) || step(i) != 3 * i + 1;
		wrong += pthread_sigmask(SIG_BLOCK, NULL, &mask) || !sigismember(&mask, SIGTRAP);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	static pthread_t threads[MOST_THREADS];
	int idlers = atoi(argv[1]), count = 0;
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	signal(SIGUSR1, on_signal);
	sem_init(&beds, 0, 0);
	sem_init(&handled, 0, 0);
	if (pipe(bell) || pipe(spliced) || socketpair(AF_UNIX, SOCK_DGRAM, 0, messages) ||
	    write(messages[1], "1", 1) != 1)
		return 1;
	while (count < idlers)
		pthread_create(&threads[count++], NULL, idle, NULL);
	void *(*const odd[])(void *) = { in_epoll, in_recvmmsg, in_splice, in_io_getevents };
	for (size_t i = 0; i < sizeof(odd) / sizeof(*odd); i++)
		pthread_create(&threads[count++], NULL, odd[i], NULL);
	if (argc > 2 && !strcmp(argv[2], "busy"))
		pthread_create(&threads[count++], NULL, work, NULL);
	for (int i = 0; argc > 2 && !strcmp(argv[2], "dozing") && i < DOZERS; i++)
		pthread_create(&threads[count++], NULL, doze, NULL);
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (puts("ready"); getchar() != EOF; puts("ready"))
		for (int i = 0; i < idlers; i++)
			wrong += pthread_kill(threads[i], SIGUSR1) || sem_wait(&handled);
	is_over = 1;
	wrong += write(bell[1], "!", 1) + write(messages[1], "2", 1) + write(spliced[1], "!", 1) != 3;
	for (int i = 0; i < idlers; i++)
		sem_post(&beds);
	while (count)
		pthread_join(threads[--count], NULL);
	printf("%ld %.4f\n", (long)wrong, longest_pause);
}
