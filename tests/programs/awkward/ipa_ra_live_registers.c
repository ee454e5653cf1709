// With -fipa-ra the caller keeps live values in caller-saved general and vector registers across a call.
// build: gcc -O2 -g -fipa-ra -fno-ipa-cp -fno-ipa-sra -fno-tree-vectorize {src} -o {out}
// calls: step 50000
// calls: churn 1
#include <stdio.h>
static __attribute__((noinline, noclone)) unsigned long step(unsigned long x)
{
	return x * 69069 + 12345;
}
#define CHURN(NEXT)                                                                                          \
	unsigned long a = x + 1, b = x + 2, c = x + 3, d = x + 4, e = x + 5, f = x + 6;                      \
	unsigned long g = x + 7, h = x + 8, j = x + 9, k = x + 10, l = x + 11;                               \
	double p = 1, q = 2, r = 3, s = 4, t = 5, u = 6, v = 7, w = 8, y = 9, z = 10, o = 11;                \
	for (int i = 0; i < 50000; i++) {                                                                    \
		x = NEXT;                                                                                    \
		a += x, b ^= a, c += b, d ^= c, e += d, f ^= e, g += f, h ^= g, j += h, k ^= j, l += k;      \
		p += (int)(x >> 60), q = p - q, r = q - r, s += 1, t = s - t, u += 2;                        \
		v = u - v, w += 3, y = w - y, z += p, o = z - o;                                             \
	}                                                                                                    \
	return (a ^ b ^ c ^ d ^ e ^ f ^ g ^ h ^ j ^ k ^ l) +                                                 \
	       (long)(p + q + r + s + t + u + v + w + y + z + o);
__attribute__((noipa)) unsigned long churn(unsigned long x)
{
	CHURN(step(x))
}
__attribute__((noipa)) unsigned long reference(unsigned long x)
{
	CHURN(x * 69069 + 12345)
}
int main(void)
{
	unsigned long got = churn(7), want = reference(7);
	printf("got %016lx want %016lx\n", got, want);
	return got != want;
}
