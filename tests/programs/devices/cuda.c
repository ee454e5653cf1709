// lint: -isystem /usr/local/cuda/include
// Drives standin_cuda.c, which takes a kernel's name for its handle.
#include <cuda.h>
#include <stdio.h>

enum { SIZE = 1 << 20 };

static inline __attribute__((always_inline)) void launch(const char *name, unsigned blocks)
{
	cuLaunchKernel((CUfunction)name, blocks, 1, 1, 128, 1, 1, 0, NULL, NULL, NULL);
}

__attribute__((noinline)) void iterate(void)
{
	for (int i = 0; i < 400; i++) {
		launch("_Z5scaleIfEvPT_", 4);
		launch("shift", 2);
	}
}

int main(void)
{
	static char data[SIZE];
	CUdeviceptr buffer;
	CUmodule module;
	if (cuInit(0))
		return 1;
	for (int i = 0; i < 2; i++)
		cuModuleLoadData(&module, ".version 8.0\n.visible .entry shift(\n)");
	cuMemAlloc(&buffer, 2 * SIZE);
	for (int i = 0; i < 6; i++)
		cuMemcpyHtoD(buffer + 4096, data, SIZE);
	cuMemcpyHtoD(buffer, (void *)buffer,
		     512); // Unified addresses allow it, but the host cannot read there.
	iterate();
	for (int i = 0; i < 50; i++)
		cuGraphLaunch(NULL, NULL);
	cuStreamSynchronize(NULL);
	launch("slow", 600000);
	cuStreamSynchronize(NULL);
	cuMemcpyDtoH(data, buffer, 1000);
	cuMemFree(buffer);
	puts("done");
	return 0;
}
