// longjmp and siglongjmp abandon nested frames; the function that set the jump then returns normally.
// build: gcc -O2 -g {src} -o {out}
// calls: attempt 2000
// calls: dive 12000
// calls: on_signal 500
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#define FN __attribute__((noipa))
static jmp_buf plain;
static sigjmp_buf masked;
static volatile long entered, unwound;
FN void on_signal(int sig)
{
	siglongjmp(masked, sig);
}
FN void dive(int depth, int how)
{
	entered++;
	if (depth)
		dive(depth - 1, how);
	else if (how == 1)
		longjmp(plain, 1);
	else if (how == 2)
		raise(SIGUSR1);
	else if (how == 3)
		siglongjmp(masked, 1);
	unwound++;
}
FN int attempt(int how)
{
	if (setjmp(plain))
		return 10;
	if (sigsetjmp(masked, 1))
		return 100;
	dive(5, how);
	return 1;
}
int main(void)
{
	long sum = 0;
	signal(SIGUSR1, on_signal);
	for (int i = 0; i < 2000; i++)
		sum += attempt(i % 4);
	printf("sum %ld entered %ld unwound %ld\n", sum, entered, unwound);
	return !(sum == 105500 && entered == 12000 && unwound == 3000);
}
