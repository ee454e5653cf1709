// lint: -isystem /usr/local/cuda/include -isystem .cache/cuda/include
// Drives standin_cuda.c, which takes a kernel's name for its handle.
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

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

static off_t count_readings(void)
{
	struct stat file;
	return stat(getenv("STANDIN_READINGS"), &file) ? 0 : file.st_size;
}

// However slow tare is, the slow kernel then lies between readings of the power.
static void await_readings(void)
{
	for (off_t enough = getenv("STANDIN_READINGS") ? count_readings() + 5 : 0;
	     enough && count_readings() < enough;)
		usleep(1000);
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
	await_readings();
	launch("slow", 600000);
	cuStreamSynchronize(NULL);
	await_readings();
	cuMemcpyDtoH(data, buffer, 1000);
	cuMemFree(buffer);
	puts("done");
	return 0;
}
