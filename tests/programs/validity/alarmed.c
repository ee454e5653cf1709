// Exits while a timer signal, whose handler does not restart system calls, keeps arriving.
#include <signal.h>
#include <stddef.h>
#include <sys/time.h>

static void ignore(int number)
{
	(void)number;
}

int main(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
	return setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
}
