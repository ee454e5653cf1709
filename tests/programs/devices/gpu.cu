// Known work for a real GPU; scripts/check-gpu builds it. Prints the long kernel's time by CUDA's own events.
#include <cstdio>
#include <cstdlib>
#include <nvtx3/nvToolsExt.h>

#define MUST(call) ((call) ? (fprintf(stderr, "line %d failed\n", __LINE__), exit(1)) : (void)0)

extern "C" __global__ void step(int *x) { x[threadIdx.x]++; }
extern "C" __global__ void node(int *x) { x[threadIdx.x]--; }

extern "C" __global__ void spin(long long cycles)
{
	for (long long began = clock64(); clock64() - began < cycles;)
		continue;
}

__attribute__((noinline)) void iterate(int *buffer, cudaStream_t stream)
{
	nvtxRangePushA("steps");
	for (int i = 0; i < 10000; i++)
		step<<<1, 64, 0, stream>>>(buffer);
	MUST(cudaStreamSynchronize(stream));
	nvtxRangePop();
}

static void replay(int *buffer, cudaStream_t stream)
{
	cudaGraph_t graph;
	cudaGraphExec_t ready;
	MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	for (int i = 0; i < 3; i++)
		node<<<1, 64, 0, stream>>>(buffer);
	MUST(cudaStreamEndCapture(stream, &graph));
	MUST(cudaGraphInstantiateWithFlags(&ready, graph, 0));
	for (int i = 0; i < 100; i++)
		MUST(cudaGraphLaunch(ready, stream));
}

int main()
{
	static int data[1 << 20];
	int *buffer;
	float milliseconds;
	cudaStream_t stream;
	cudaEvent_t before, after;
	MUST(cudaMalloc(&buffer, sizeof(data)) || cudaStreamCreate(&stream));
	MUST(cudaEventCreate(&before) || cudaEventCreate(&after));
	for (int i = 0; i < 50; i++)
		MUST(cudaMemcpy(buffer, data, sizeof(data), cudaMemcpyHostToDevice));
	iterate(buffer, stream);
	replay(buffer, stream);
	spin<<<1, 1, 0, stream>>>(0); // The first launch loads it.
	MUST(cudaEventRecord(before, stream));
	spin<<<1, 1, 0, stream>>>(2000000000);
	MUST(cudaEventRecord(after, stream));
	MUST(cudaMemcpy(data, buffer, 256, cudaMemcpyDeviceToHost) || data[0] != 9700);
	MUST(cudaEventElapsedTime(&milliseconds, before, after));
	printf("%f\n", milliseconds / 1000);
}
