// ticker N [SIGNAL]: calls tick N times, a millisecond apart; then prints "done", or raises the signal.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noipa)) int tick(void)
{
	return usleep(1000) + 1;
}

int main(int argc, char **argv)
{
	for (int n = atoi(argv[1]); n > 0; n--)
		tick();
	if (argc > 2)
		raise(atoi(argv[2]));
	puts("done");
}
