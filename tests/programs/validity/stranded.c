// In its first run, a signal interrupts its held exit while it has a second thread: it stops tare, its
// parent, until the signal comes.
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

static void wake_parent(int number)
{
	kill(getppid(), SIGCONT);
}

static void *idle(void *unused)
{
	for (;;)
		pause();
}

int main(void)
{
	pthread_t thread;
	if (mkdir("has-run", 0700))
		return 0;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = wake_parent }, NULL);
	if (pthread_create(&thread, NULL, idle, NULL) || kill(getppid(), SIGSTOP))
		return 1;
	usleep(20000);
	return setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 100000 }, NULL);
}
