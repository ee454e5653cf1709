// A matrix product by OpenBLAS, on two threads.
// build: gcc -O2 -g {src} -o {out} -lopenblas
#include <stdio.h>

enum { N = 200 };

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *, const double *,
	    const int *, const double *, const int *, const double *, double *, const int *);

static double a[N * N], b[N * N], c[N * N];

int main(void)
{
	int n = N;
	double one = 1, zero = 0, sum = 0;
	for (int i = 0; i < N * N; i++) {
		a[i] = i % 7;
		b[i] = i % 5;
	}
	dgemm_("N", "T", &n, &n, &n, &one, a, &n, b, &n, &zero, c, &n);
	for (int i = 0; i < N * N; i++)
		sum += c[i] * (i % 3);
	printf("%.0f\n", sum);
}
