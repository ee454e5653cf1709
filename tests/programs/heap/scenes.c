// Heaps whose figures are known. The argument chooses a scene.
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define FN __attribute__((noipa))
#define TIMES(count) for (int i = 0; i < (count); i++)
enum { KIB = 1 << 10, MIB = 1 << 20 };

static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 2;

static char *map(size_t size, int protection)
{
	return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// clang-format off
FN void by_malloc(void) { TIMES(100) kept = malloc(1000); }
FN void by_calloc(void) { TIMES(10) kept = calloc(30, 100); }
FN void by_large_malloc(void) { kept = malloc(40 * MIB); }
FN void by_alignment(void)
{
	void *block;
	if (!posix_memalign(&block, 256, 1000)) kept = block;
	kept = aligned_alloc(64, 2048);
	kept = memalign(4096, 3000);
	kept = valloc(4000);
}
FN void by_realloc(void)
{
	kept = NULL;
	for (size_t size = KIB; size <= 4 * MIB; size *= 2) kept = realloc(kept, size);
	if (realloc(kept, too_much) || malloc(too_much) || calloc(too_much, 4)) abort();
}
FN void by_mmap(void)
{
	char *pages = map(8 * MIB, PROT_READ | PROT_WRITE);
	munmap(pages + MIB, 2 * MIB);
	kept = mremap(pages + 3 * MIB, 5 * MIB, 7 * MIB, MREMAP_MAYMOVE);
}
FN void only_reserves(void) { kept = map(64 * MIB, PROT_NONE); }
FN void briefly(void) { TIMES(500) free(kept = malloc(100)), kept = NULL; }
FN void for_a_while(void) { kept = malloc(20 * MIB); usleep(20000); free(kept); kept = NULL; }

static void *handed[1000];
FN void *produce(void *unused) { TIMES(1000) handed[i] = malloc(500); return NULL; }
FN void *consume(void *unused) { TIMES(900) free(handed[i]); return NULL; }

FN void in_coroutine(void) { kept = malloc(777); }
FN void at_the_bottom(void) { kept = malloc(888); }
FN void descend(int depth)
{
	volatile char room[1000];
	room[0] = 0;
	if (depth) descend(depth - 1); else at_the_bottom();
	room[1] = room[0];
}

FN void in_parent(void) { kept = malloc(20 * MIB); }
FN void in_child(void) { kept = malloc(30 * MIB); }
FN void after_exec(void) { kept = malloc(17 * MIB); }

FN void hold(void) { TIMES(20000) memset(kept = malloc(KIB), 1, KIB); }
FN void spike(void) { memset(kept = malloc(64 * MIB), 1, 64 * MIB); free(kept); kept = NULL; }
FN void churn(void) { TIMES(2000000) free(kept = malloc(128)), kept = NULL; }
FN void leak(void) { TIMES(10000) kept = calloc(1, KIB); }
// clang-format on

static void run_thread(void *(*work)(void *))
{
	pthread_t thread;
	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
}

// Nothing above its stack can be read.
static void run_coroutine(void)
{
	static ucontext_t caller, coroutine;
	char *stack = map(68 * KIB, PROT_NONE);
	mprotect(stack, 64 * KIB, PROT_READ | PROT_WRITE);
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ stack, .ss_size = 64 * KIB };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, in_coroutine, 0);
	swapcontext(&caller, &coroutine);
}

static void all_ways(void)
{
	by_malloc(), by_calloc(), by_large_malloc(), by_alignment(), by_realloc(), by_mmap(), only_reserves();
	run_thread(produce), run_thread(consume), run_coroutine(), descend(100), briefly(), for_a_while();
}

static void family(char *program)
{
	in_parent();
	if (!fork()) {
		free(kept);
		in_child();
		execl(program, program, "executed", NULL);
	}
	wait(NULL);
}

static void on_alarm(int signal)
{
}

static void phases(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm, .sa_flags = SA_RESTART }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
	hold(), spike(), churn(), leak();
}

// Each line of input is a request.
static void serve(void)
{
	hold();
	for (char line[16] = ""; puts("ready"), fflush(stdout), fgets(line, sizeof(line), stdin);)
		churn(), leak(), in_parent();
}

int main(int argc, char **argv)
{
	const char *scene = argv[1];
	if (!strcmp(scene, "all"))
		all_ways();
	else if (!strcmp(scene, "family"))
		family(argv[0]);
	else if (!strcmp(scene, "executed"))
		after_exec();
	else if (!strcmp(scene, "phases"))
		phases();
	else if (!strcmp(scene, "killed"))
		hold(), spike(), by_large_malloc(), raise(SIGKILL);
	else if (!strcmp(scene, "serve"))
		serve();
	else // where the allocator puts blocks
		TIMES(2000) printf("%td\n", (char *)malloc(i * 7) - (char *)(kept = kept ?: malloc(1)));
	return 0;
}
