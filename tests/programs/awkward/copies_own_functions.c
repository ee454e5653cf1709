// The program copies functions into memory of its own, and runs them there.
// build: gcc -O2 -g {src} -o {out}
// calls: stays 1000
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#define FN __attribute__((noipa))
#define MOVING __attribute__((noipa, section("moving")))
typedef long function(long);
extern char __start_moving[], __stop_moving[];
FN static long alone(long x)
{
	return (x ^ x >> 3) + 12345;
}
FN static long listed(long x)
{
	return (x ^ x >> 5) + 54321;
}
function *volatile table[] = { listed };
MOVING static long inner(long x)
{
	return x * 1000003 + 7;
}
MOVING static long outer(long x)
{
	return inner(x) ^ inner(x + 1);
}
FN long stays(long x)
{
	return 3 * x + 100000;
}
FN static char *copy(const void *code, size_t size)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(page, code, size);
	mprotect(page, 4096, PROT_READ | PROT_EXEC);
	return page;
}
int main(void)
{
	char *block = copy(__start_moving, __stop_moving - __start_moving);
	function *volatile entry = outer;
	function *copies[] = { (function *)copy(alone, 64), (function *)copy(table[0], 64),
			       (function *)(block + ((char *)entry - __start_moving)) };
	long sum = 0;
	for (int i = 0; i < 1000; i++)
		sum += copies[i % 3](i) + stays(i);
	printf("%ld\n", sum);
}
