// Catches the signals given by number, says "ready", and once its input ends prints how often each came, and
// the sum of their values.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile sig_atomic_t times[NSIG], values;

static void note(int number, siginfo_t *info, void *context)
{
	times[number]++;
	values += info->si_code == SI_QUEUE ? info->si_value.sival_int : 0;
	if (write(1, "got\n", 4) < 0)
		_exit(1);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		sigaction(atoi(argv[i]), &(struct sigaction){ .sa_sigaction = note, .sa_flags = SA_SIGINFO },
			  NULL);
	puts("ready");
	fflush(stdout);
	for (char byte; read(0, &byte, 1) < 0 && errno == EINTR;) {
	}
	for (int i = 0; i < 30; i++) // for one that comes twice
		usleep(10000);
	for (int i = 1; i < argc; i++)
		printf("%d ", times[atoi(argv[i])]);
	printf("%d\n", values);
}
