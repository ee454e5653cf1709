// The program owns SIGPROF and SIGALRM; both handlers call the hot function that they interrupt.
// build: gcc -O2 -g {src} -o {out}
// calls: hot 202050
// calls: on_alarm 200
// calls: on_prof 5
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#define FN __attribute__((noipa))
static volatile long alarms, profs, alarm_sum, prof_sum;
static void arm(int which, long usec)
{
	setitimer(which, &(struct itimerval){ { 0, 0 }, { 0, usec } }, NULL);
}
FN long hot(long x)
{
	for (int i = 0; i < 64; i++)
		__asm__ volatile("" : "+r"(x));
	return x * 3 + 1;
}
FN void on_alarm(int sig)
{
	for (int i = 0; i < 10; i++)
		alarm_sum += hot(i);
	if (++alarms < 200)
		arm(ITIMER_REAL, 100);
}
FN void on_prof(int sig)
{
	for (int i = 0; i < 10; i++)
		prof_sum += hot(i);
	if (++profs < 5)
		arm(ITIMER_PROF, 1000);
}
int main(void)
{
	struct sigaction before, after;
	struct itimerval left;
	long sum = 0;
	sigaction(SIGPROF, &(struct sigaction){ .sa_handler = on_prof }, &before);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	arm(ITIMER_REAL, 100);
	arm(ITIMER_PROF, 1000);
	for (int i = 0; i < 200000; i++)
		sum += hot(i);
	while (alarms < 200 || profs < 5) {
	}
	sigaction(SIGPROF, NULL, &after);
	getitimer(ITIMER_PROF, &left);
	int mine = before.sa_handler == SIG_DFL && after.sa_handler == on_prof && !timerisset(&left.it_value);
	printf("sum %ld alarm %ld prof %ld mine %d\n", sum, alarm_sum, prof_sum, mine);
	return !(sum == 59999900000 && alarm_sum == 29000 && prof_sum == 725 && mine);
}
