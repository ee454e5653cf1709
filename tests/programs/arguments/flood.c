// build: gcc -O2 -g {src} -o {out} -lopenblas
// Far more calls than the budget can count, with a few large ones among them.
#include <cblas.h>
#include <stdlib.h>

double ddot_(const int *, double *, int *, double *, int *);

__attribute__((noipa)) int hot(int level)
{
	return 3 * level + 1;
}

__attribute__((noipa)) int cold(int level)
{
	return 3 * level + 2;
}

int main(void)
{
	double *a = calloc(1000000, 8), c[16];
	int one = 1;
	for (int i = 0; i < 4000000; i++) {
		hot(i % 4 == 0);
		int n = i % 1000000 == 999999 ? 1000000 : i % 4 ? 2 : 8;
		ddot_(&n, a, &one, a, &one);
		if (i % 4 == 0)
			cblas_dgemv(CblasColMajor, CblasNoTrans, 2, 3, 1, a, 2, a, 1, 0, c, 1);
		if (i % 10000 == 0)
			cold(7);
	}
}
