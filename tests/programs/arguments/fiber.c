// build: gcc -O2 -g {src} -o {out} -lopenblas
// Calls LAPACK at the very top of a coroutine's stack, under the guard page of the next.
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_SIZE = 1 << 20, GUARD_SIZE = 4096 };

void dgesv_(int *, int *, double *, int *, int *, double *, int *, int *);

static int one = 1, pivot, info = -1;
static double a = 2, b = 6;

static void at_the_top(void)
{
	dgesv_(&one, &one, &a, &one, &pivot, &b, &one, &info);
}

int main(void)
{
	char *stack = mmap(NULL, STACK_SIZE + GUARD_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	mprotect(stack + STACK_SIZE, GUARD_SIZE, PROT_NONE);
	ucontext_t caller, fiber;
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	fiber.uc_link = &caller;
	makecontext(&fiber, at_the_top, 0);
	swapcontext(&caller, &fiber);
	printf("%g %d\n", b, info);
}
