// Starts a region at the very top of a coroutine's stack, under the guard page of the next.
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_SIZE = 1 << 20, GUARD_SIZE = 4096, ENTRIES = 2000 };

static long total;

static void at_the_top(void)
{
#pragma omp parallel num_threads(1)
	total++;
}

// Some of these go on the stack. The regions grow, so that entries are watched, only timed, and only counted.
static void with_captures(long a, long b, long c, long d, long e, long f)
{
	for (int i = 0; i < ENTRIES; i++) {
#pragma omp parallel num_threads(1)
		for (volatile int turn = 0; turn < i / 2; turn++)
			total += a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f++;
	}
}

int main(int count, char **arguments)
{
	with_captures(count, count + 1, count + 2, count + 3, count + 4, count + 5);
	char *stack = mmap(NULL, STACK_SIZE + GUARD_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	mprotect(stack + STACK_SIZE, GUARD_SIZE, PROT_NONE);
	ucontext_t caller, fiber;
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	fiber.uc_link = &caller;
	makecontext(&fiber, at_the_top, 0);
	swapcontext(&caller, &fiber);
	printf("%ld\n", total);
}
