// build: g++ -O2 -g {src} -o {out}
// Once its routine of BLAS is patched, stays in it until its input ends, and leaves it by an exception.
#include <cstdio>
#include <unistd.h>

extern "C" __attribute__((noipa)) void cblas_dscal(int n, double factor, double *x, int step)
{
	puts("inside");
	fflush(stdout);
	getchar();
	throw n;
}

int main()
{
	auto code = (const volatile long *)cblas_dscal;
	long unpatched = *code;
	puts("ready");
	fflush(stdout);
	while (*code == unpatched)
		usleep(1000);
	try {
		cblas_dscal(7, 1, nullptr, 1);
	} catch (int n) {
		printf("caught %d\n", n);
	}
}
