// Says "ready", waits for SIGINT or SIGTERM and a while longer, and prints how many it got.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t received;

__attribute__((noipa)) void on_signal(int number)
{
	received++;
}

int main(void)
{
	signal(SIGINT, on_signal);
	signal(SIGTERM, on_signal);
	puts("ready");
	fflush(stdout);
	while (!received)
		usleep(1000);
	for (int i = 0; i < 30; i++)
		usleep(10000);
	printf("%d\n", received);
}
