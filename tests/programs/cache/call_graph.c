// Calls of every kind around spin(), a round of which is 2 instructions.
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#define FN __attribute__((noipa))
#define NO_TAIL_CALL __asm__ volatile("")

static jmp_buf escape;
static _Alignas(64) volatile char lines[1 << 20];

FN void spin(long rounds)
{
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
}

FN void sweep(void)
{
	for (unsigned i = 0; i < sizeof(lines); i += 64)
		(void)lines[i];
}

FN void by_tail_call(void)
{
	spin(100000);
}

FN void recursive(int depth)
{
	spin(20000);
	if (depth)
		recursive(depth - 1);
	NO_TAIL_CALL;
}

FN void escaping(void)
{
	spin(300000);
	longjmp(escape, 1);
}

FN void handler(int signal)
{
	spin(400000);
	NO_TAIL_CALL;
}

FN void sweeping(void)
{
	sweep();
	sweep();
	NO_TAIL_CALL;
}

int main(void)
{
	by_tail_call();
	recursive(9);
	if (!setjmp(escape))
		escaping();
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	sweeping();
	for (int i = 0; i < 50; i++)
		srand(i);
	spin(500000);
	return 0;
}
