// long_calls SECONDS: keeps making system calls that a signal or a careless tracer would cut short or make
// fail, between bursts of work. Prints how many did, and how many bytes arrived wrong.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { SIZE = 1 << 20, WAYS = 5 };

static unsigned char pattern[SIZE];
static atomic_long cut, wrong;
static double seconds;

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + 1e-9 * time.tv_nsec;
}

static struct msghdr in_pieces(struct iovec pieces[4], unsigned char *bytes)
{
	for (int i = 0; i < 4; i++)
		pieces[i] = (struct iovec){ bytes + i * (SIZE / 4), SIZE / 4 };
	return (struct msghdr){ .msg_iov = pieces, .msg_iovlen = 4 };
}

static void *send_all(void *ends)
{
	int socket = *(int *)ends, file = fileno(tmpfile());
	cut += write(file, pattern, SIZE) != SIZE;
	struct iovec pieces[4];
	struct msghdr message = in_pieces(pieces, pattern);
	double end = now() + seconds;
	for (int turn = 0; now() < end; turn++) {
		int way = turn % WAYS;
		cut += SIZE != (way == 0   ? write(socket, pattern, SIZE)
				: way == 1 ? send(socket, pattern, SIZE, 0)
				: way == 2 ? writev(socket, pieces, 4)
				: way == 3 ? sendmsg(socket, &message, 0)
					   : sendfile(socket, file, &(off_t){ 0 }, SIZE));
	}
	close(socket);
	return NULL;
}

int main(int argc, char **argv)
{
	static unsigned char received[SIZE];
	seconds = atof(argv[1]);
	getrandom(pattern, SIZE, 0);
	int ends[2], poller = epoll_create1(0), zero = open("/dev/zero", O_RDONLY);
	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	pthread_t sender;
	pthread_create(&sender, NULL, send_all, &ends[0]);
	struct iovec pieces[4];
	struct msghdr message = in_pieces(pieces, received);
	for (int turn = 0;; turn++) {
		ssize_t size = turn % 2 ? recv(ends[1], received, SIZE, MSG_WAITALL)
					: recvmsg(ends[1], &message, MSG_WAITALL);
		if (!size)
			break;
		cut += size != SIZE;
		wrong += memcmp(received, pattern, SIZE) != 0;
		cut += read(zero, received, SIZE) != SIZE;
		cut += getrandom(received, SIZE / 16, 0) != SIZE / 16;
		for (int i = 0; i < 200; i++)
			cut += epoll_wait(poller, &(struct epoll_event){ 0 }, 1, i == 199 && turn % 8 == 0) !=
			       0;
	}
	pthread_join(sender, NULL);
	printf("cut %ld wrong %ld\n", (long)cut, (long)wrong);
}
