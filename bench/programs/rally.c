// rally ROUNDS CORES: two threads that do little but wake each other, on one core or on two.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static int there[2], back[2];

static void move_to(int core)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(core, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

static void *echo(void *unused)
{
	char ball;
	while (read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1)
		continue;
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 3 || pipe(there) || pipe(back))
		return 2;
	pthread_t partner;
	move_to((int)strtol(argv[2], NULL, 10) - 1);
	pthread_create(&partner, NULL, echo, NULL);
	move_to(0);
	char ball = 0;
	for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--)
		if (write(there[1], &ball, 1) != 1 || read(back[0], &ball, 1) != 1)
			return 1;
}
