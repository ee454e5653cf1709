// lint: -isystem /usr/local/cuda/include -isystem .cache/cuda/include
// Stands in for NVRTC and its caller: a compilation takes a fifth of a second of CPU time.
#include <nvrtc.h>
#include <time.h>

__attribute__((noipa)) nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions,
						       const char *const *options)
{
	while (clock() < CLOCKS_PER_SEC / 5)
		for (volatile int i = 0; i < 100000; i++) {
		}
	return NVRTC_SUCCESS;
}

int main(void)
{
	return (int)nvrtcCompileProgram(NULL, 0, NULL);
}
