// crowd threads|processes|seconds N: runs one small task in each of N threads or programs, or over and over
// for N seconds as a server would. Prints how many there were.
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char **environ;

__attribute__((noipa)) void *task(void *unused)
{
	for (volatile int i = 0; i < 50000; i++)
		;
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return task(NULL) != NULL;
	long amount = (long)strtod(argv[2], NULL), tasks = 0;
	if (!strcmp(argv[1], "seconds"))
		for (time_t end = time(NULL) + amount; time(NULL) < end; tasks++, usleep(100))
			task(NULL);
	for (pthread_t thread; !strcmp(argv[1], "threads") && tasks < amount; tasks++)
		if (pthread_create(&thread, NULL, task, NULL) || pthread_join(thread, NULL))
			return 1;
	for (pid_t pid; !strcmp(argv[1], "processes") && tasks < amount; tasks++)
		if (posix_spawn(&pid, argv[0], NULL, NULL, (char *[]){ argv[0], NULL }, environ) ||
		    waitpid(pid, NULL, 0) < 0)
			return 1;
	printf("%ld\n", tasks);
}
