// It and its child each work for a while, say so, and then only wait for the input to close.
#include <stdio.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

int main(void)
{
	fork();
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	while (clock() < CLOCKS_PER_SEC / 8)
		;
	puts("ready");
	fflush(stdout);
	return getchar() != EOF;
}
