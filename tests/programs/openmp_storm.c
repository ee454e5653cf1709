// Forks many children inside a region, and each leaves the region.
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILDREN = 1500 };

int main(void)
{
	int failures = 0;
	pid_t child = 1;
#pragma omp parallel num_threads(1)
	for (int i = 0; i < CHILDREN && (child = fork()); i++) {
		int status;
		waitpid(child, &status, 0);
		failures += status != 0;
	}
	if (!child)
		_exit(0);
	printf("%d failed\n", failures);
}
