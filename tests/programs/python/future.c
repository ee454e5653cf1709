// Looks like CPython 3.99 from outside.
// build: gcc -O1 -rdynamic {src} -o {out}
#include <time.h>

const unsigned long Py_Version = 0x036300f0;
char _PyRuntime[4096];

__attribute__((noinline)) void PyEval_EvalFrameEx(void)
{
	while (clock() < CLOCKS_PER_SEC / 4)
		for (volatile int i = 0; i < 100000; i++)
			;
}

int main(void)
{
	PyEval_EvalFrameEx();
}
