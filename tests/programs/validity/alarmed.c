// Exits while a timer signal, whose handler does not restart system calls, keeps arriving. With an argument
// it has a second thread, which only the end of the whole process stops.
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/time.h>
#include <unistd.h>

static void ignore(int number)
{
	(void)number;
}

static void *idle(void *unused)
{
	for (;;)
		pause();
}

int main(int argc, char **argv)
{
	pthread_t thread;
	if (argc > 1 && pthread_create(&thread, NULL, idle, NULL))
		return 1;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
	return setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 50 }, { 0, 50 } }, NULL);
}
