// toucher PAGES [NAPS]: touches so many pages, half of them in a child, then sleeps NAPS times in a thread.
// With -DEXTRA=N, or as a preloaded library, it touches N more at exit, as a profiler might.
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noipa)) static void touch(size_t pages)
{
	char *memory =
		mmap(NULL, (pages + 1) << 12, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(memory, pages << 12, MADV_NOHUGEPAGE);
	for (size_t page = 0; page < pages; page++)
		memory[page << 12] = 1;
}

#ifdef EXTRA
__attribute__((destructor)) static void perturb(void)
{
	touch(EXTRA);
}
#endif

static void *nap(void *count)
{
	for (long i = strtol(count, NULL, 10); i > 0; i--)
		usleep(100);
	return NULL;
}

int main(int argc, char **argv)
{
	pid_t child = fork();
	touch(strtoul(argv[1], NULL, 10) / 2);
	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
	pthread_t thread;
	return argc > 2 && (pthread_create(&thread, NULL, nap, argv[2]) || pthread_join(thread, NULL));
}
