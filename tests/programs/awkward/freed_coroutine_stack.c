// A suspended coroutine is destroyed; another then reads its grandparent address.
// build: gcc -O0 -g {src} -o {out}
// calls: suspend 1
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#define FN __attribute__((noipa))
enum { SIZE = 256 << 10 };
static ucontext_t home, upper, lower;
static int found;
FN void suspend(void)
{
	swapcontext(&upper, &home);
}
FN void first(void)
{
	suspend();
}
FN void *grandparent(void)
{
	return __builtin_return_address(1);
}
FN void ask(void)
{
	found = grandparent() != NULL;
}
FN void second(void)
{
	ask();
}
static void start(ucontext_t *c, char *stack, void (*f)(void))
{
	getcontext(c);
	c->uc_stack = (stack_t){ .ss_sp = stack, .ss_size = SIZE };
	c->uc_link = &home;
	makecontext(c, f, 0);
}
int main(void)
{
	char *stacks = mmap(0, 2 * SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	start(&upper, stacks + SIZE, first);
	start(&lower, stacks, second);
	swapcontext(&home, &upper);
	munmap(stacks + SIZE, SIZE);
	swapcontext(&home, &lower);
	printf("%d\n", found);
	return !found;
}
