// Children are killed while their threads allocate on stacks so deep that each must wait for tare to read it.
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILDREN = 60, THREADS = 24 };

static void *volatile block;
static atomic_int started;

static void *allocate_deep(void *unused)
{
	volatile char depth[40000];
	depth[0] = 0;
	if (++started == THREADS)
		raise(SIGKILL);
	while (!depth[0])
		block = malloc(1);
	return NULL;
}

__attribute__((noipa)) static void afterwards(void)
{
	block = malloc(4321);
}

int main(void)
{
	for (int child = 0; child < CHILDREN; child++) {
		if (fork()) {
			wait(NULL);
			continue;
		}
		for (int i = 0; i < THREADS; i++)
			pthread_create(&(pthread_t){ 0 }, NULL, allocate_deep, NULL);
		pause();
	}
	afterwards();
}
