// Forks more children than a small budget can follow. Each spends its few milliseconds on calls.
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noipa)) long tiny(long x)
{
	return (x ^ x >> 3) + 12345;
}

int main(void)
{
	for (int child = 0; child < 40; child++) {
		if (!fork()) {
			for (long i = 0; i < 3000000; i++)
				tiny(i);
			_exit(0);
		}
		wait(NULL);
	}
}
