// Stack arguments, varargs, struct returns in memory and in register pairs, and 80-bit long double.
// build: gcc -O2 -g {src} -o {out}
// calls: many_args 1000
// calls: variadic 1000
// calls: big_struct 1000
// calls: mixed_pair 1000
// calls: double_pair 1000
// calls: wide_product 1000
// calls: extended_add 1000
#include <stdarg.h>
#include <stdio.h>
#define FN __attribute__((noipa))
struct big {
	long v[9];
};
struct mixed {
	long n;
	double x;
};
struct pair {
	double a, b;
};
FN double many_args(long a, long b, long c, long d, long e, long f, long g, long h, double p, double q,
		    double r, double s, double t, double u, double v, double w, double x, double y)
{
	return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + p + 2 * q + 3 * r + 4 * s + 5 * t +
	       6 * u + 7 * v + 8 * w + 9 * x + 10 * y;
}
FN double variadic(int pairs, ...)
{
	va_list ap;
	double sum = 0;
	va_start(ap, pairs);
	while (pairs--) {
		int k = va_arg(ap, int);
		sum += k * va_arg(ap, double);
	}
	va_end(ap);
	return sum;
}
FN struct big big_struct(struct big in, long k)
{
	for (int i = 0; i < 9; i++)
		in.v[i] += k * i;
	return in;
}
FN struct mixed mixed_pair(long n, double x)
{
	return (struct mixed){ n * 1000, x / 2 };
}
FN struct pair double_pair(double a, double b)
{
	return (struct pair){ a + b, a - b };
}
FN unsigned __int128 wide_product(unsigned long a, unsigned long b)
{
	return (unsigned __int128)a * b + 1;
}
FN long double extended_add(long double a, long double b)
{
	return a + b;
}
int main(void)
{
	int ok[7] = { 0 }, all = 1;
	for (int i = 0; i < 1000; i++) {
		ok[0] += many_args(i, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10) == i + 588;
		ok[1] +=
			variadic(9, i, 1., 2, 2., 3, 3., 4, 4., 5, 5., 6, 6., 7, 7., 8, 8., 9, 9.) == i + 284;
		struct big b = big_struct((struct big){ { 1, 2, 3, 4, 5, 6, 7, 8, 9 } }, i);
		ok[2] += b.v[0] == 1 && b.v[8] == 9 + 8 * i;
		struct mixed m = mixed_pair(i, 5);
		ok[3] += m.n == 1000 * i && m.x == 2.5;
		struct pair p = double_pair(i, .5);
		ok[4] += p.a == i + .5 && p.b == i - .5;
		ok[5] += wide_product(1UL << 63, 2 * i) == ((unsigned __int128)i << 64) + 1;
		ok[6] += extended_add(0x1p62L, i) - 0x1p62L == i;
	}
	const char *name[] = { "stack", "varargs", "big", "mixed", "pair", "int128", "long_double" };
	for (int k = 0; k < 7; k++)
		printf("%s %d\n", name[k], ok[k]), all &= ok[k] == 1000;
	return !all;
}
