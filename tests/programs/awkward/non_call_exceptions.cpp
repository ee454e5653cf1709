// A fault handler throws.
// build: g++ -O2 -g -fnon-call-exceptions {src} -o {out}
// calls: divide 100
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define FN __attribute__((noipa))
extern "C" FN int load(int *p)
{
	return *p;
}
extern "C" FN int divide(int a, int b)
{
	return a / b;
}
static void raise_it(int s)
{
	throw s;
}
int main()
{
	struct sigaction a = {};
	a.sa_handler = raise_it;
	a.sa_flags = SA_NODEFER;
	sigaction(SIGSEGV, &a, 0);
	sigaction(SIGFPE, &a, 0);
	int sum = 0;
	for (int i = 0; i < 100; i++) {
		try {
			load(0);
		} catch (int s) {
			sum += s;
		}
		try {
			divide(1, 0);
		} catch (int s) {
			sum += s;
		}
	}
	printf("%d\n", sum);
	return sum != 1900;
}
