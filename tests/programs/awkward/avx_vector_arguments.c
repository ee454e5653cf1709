// Eight 256-bit vector arguments and a 256-bit result travel in ymm registers (needs AVX2).
// build: gcc -O2 -g -mavx2 -pthread {src} -o {out}
// calls: blend8 100000
// calls: widen 100000
#include <pthread.h>
#include <stdio.h>
#define FN __attribute__((noipa))
typedef double v4 __attribute__((vector_size(32)));
FN v4 widen(double x)
{
	return (v4){ x, x + 1, x + 2, x + 3 };
}
FN v4 blend8(v4 a, v4 b, v4 c, v4 d, v4 e, v4 f, v4 g, v4 h)
{
	return a + b + c + d + e + f + g - h;
}
static void *run(void *out)
{
	v4 k = { 1, 2, 3, 4 };
	long good = 0;
	for (int i = 0; i < 50000; i++) {
		v4 r = blend8(widen(i), k, k * 2, k * 3, k * 4, k * 5, k * 6, k * 7);
		good += r[0] == i + 14 && r[1] == i + 29 && r[2] == i + 44 && r[3] == i + 59;
	}
	*(long *)out = good;
	return NULL;
}
int main(void)
{
	long here, there;
	pthread_t t;
	run(&here);
	if (pthread_create(&t, NULL, run, &there))
		return 2;
	pthread_join(t, NULL);
	printf("good %ld %ld\n", here, there);
	return !(here == 50000 && there == 50000);
}
