// lint: -isystem /usr/local/cuda/include -isystem .cache/cuda/include
// Drives standin_cuda.c through the case that the argument names, after three kernels.
#include <cupti.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void standin_copy_batch(size_t copies, size_t bytes);

static int calls, kernels, others, off_clock;

static void launch(const char *name, int times)
{
	while (times--)
		cuLaunchKernel((CUfunction)name, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
}

static void on_call(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *details)
{
	calls++;
}

static void lend(uint8_t **buffer, size_t *size, size_t *most)
{
	*buffer = malloc(*size = 1 << 16);
}

static void take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t filled)
{
	for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(buffer, filled, &record);) {
		bool is_kernel = record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
		kernels += is_kernel;
		others += !is_kernel;
		off_clock += is_kernel && llabs((long long)(((CUpti_ActivityKernel4 *)record)->start / 1e9) -
						time(NULL)) > 1000;
	}
	free(buffer);
}

// As torch.profiler does.
static void profile_itself(bool looks_up)
{
	CUpti_SubscriberHandle handle = NULL;
#ifndef NEVER_SUBSCRIBES
	__typeof__(cuptiSubscribe) *subscribe =
		looks_up ? dlsym(RTLD_DEFAULT, "cuptiSubscribe") : cuptiSubscribe;
	if (subscribe(&handle, on_call, NULL))
		exit(1);
	cuptiEnableCallback(1, handle, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
#endif
	cuptiActivityRegisterCallbacks(lend, take);
	cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

static void report_profile(void)
{
	launch("later", 5);
	cuMemcpyHtoD(4096, "", 1);
	cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
	printf("%d calls, %d kernels, %d others, %d off the clock\n", calls, kernels, others, off_clock);
}

static void use_newer_features(void)
{
	CUdeviceptr managed;
	CUgraphExec graph = NULL;
	standin_copy_batch(8, 800);
	cuMemAllocManaged(&managed, 8192, CU_MEM_ATTACH_GLOBAL);
	cuGraphInstantiateWithFlags(&graph, NULL, 0);
	cuGraphLaunch(graph, NULL);
	cuGraphInstantiateWithFlags(&graph, NULL, CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);
	cuGraphLaunch(graph, NULL);
}

int main(int count, char **words)
{
#define IS(name) (!strcmp(words[1], name))
	if (IS("profiles-first"))
		profile_itself(false);
	cuInit(0);
	launch("first", 3);
	if (IS("profiles") || IS("profiles-by-dlsym"))
		profile_itself(IS("profiles-by-dlsym"));
	if (strstr(words[1], "profiles"))
		report_profile();
	if (IS("newer"))
		use_newer_features();
	if (IS("_exit"))
		_exit(0);
	if (IS("quick_exit"))
		quick_exit(0);
	if (IS("killed"))
		raise(SIGKILL);
	return 0;
}
