// lint: -isystem /usr/local/cuda/include -isystem .cache/cuda/include
// Stands in for both the CUDA driver and CUPTI, with the real headers' newest records.
//
// Its GPU finishes work at once, and says that a kernel took 1 us a block and a copy 1 ns a byte. As with
// CUPTI, records come in buffers, not in order. STANDIN_VERSION and STANDIN_TAKEN make it another CUPTI, and
// STANDIN_DRIVER another driver. With STANDIN_BUSY it keeps its buffer until the end, and with STANDIN_LATE
// it came too late to describe the GPUs.
#include <cupti.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#if CUDA_VERSION >= 13000
typedef CUpti_ActivityKernel10 kernel_record;
typedef CUpti_ActivityMemcpy6 copy_record;
typedef CUpti_ActivityDevice5 device_record;
typedef CUpti_ActivityMemory4 memory_record;
#else
typedef CUpti_ActivityKernel7 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityDevice4 device_record;
typedef CUpti_ActivityMemory3 memory_record;
#endif

#define EACH_CALL(X)                                                                                         \
	X(cuLaunchKernel)                                                                                    \
	X(cuGraphInstantiateWithFlags)                                                                       \
	X(cuMemAllocManaged)                                                                                 \
	X(cuGraphLaunch)                                                                                     \
	X(cuMemAlloc_v2)                                                                                     \
	X(cuMemFree_v2) X(cuMemcpyHtoD_v2) X(cuMemcpyDtoH_v2) X(cuModuleLoadData) X(cuStreamSynchronize)

enum { STREAM = 7, MOST_RECORDS = 4096 };

typedef union {
	CUpti_Activity any;
	kernel_record kernel;
	copy_record copy;
	device_record device;
	memory_record memory;
	CUpti_ActivityUnifiedMemoryCounter2 pages;
#if CUDA_VERSION >= 13000
	CUpti_ActivityGraphTrace2 graph;
	CUpti_ActivityDeviceGraphTrace device_graph;
#endif
} record;

static CUpti_CallbackFunc subscriber;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static CUpti_TimestampCallbackFunc timestamp;
static char enabled_calls[CUPTI_DRIVER_TRACE_CBID_SIZE], enabled_kinds[CUPTI_ACTIVITY_KIND_COUNT];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static record records[MOST_RECORDS];
static size_t record_count, dropped;
static uint32_t correlation;
static uint64_t busy_until;
static uint8_t *buffer_in_use;
static size_t buffer_size;
static char is_started, traces_device_graphs, counted[CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_COUNT];

CUptiResult cuptiGetVersion(uint32_t *version)
{
	*version =
		getenv("STANDIN_VERSION") ? strtoul(getenv("STANDIN_VERSION"), NULL, 10) : CUPTI_API_VERSION;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
	*str = "an error of the stand-in";
	return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data) // NOLINT
{
	if (subscriber || getenv("STANDIN_TAKEN"))
		return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
	subscriber = callback;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) // NOLINT
{
	subscriber = NULL;
	memset(enabled_calls, 0, sizeof(enabled_calls));
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
#define NAME(call) [CUPTI_DRIVER_TRACE_CBID_##call] = #call,
	static const char *const names[CUPTI_DRIVER_TRACE_CBID_SIZE] = { EACH_CALL(NAME) };
	*name = domain == CUPTI_CB_DOMAIN_DRIVER_API && cbid < CUPTI_DRIVER_TRACE_CBID_SIZE ? names[cbid]
											    : NULL;
	return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
				CUpti_CallbackDomain domain, // NOLINT
				CUpti_CallbackId cbid)
{
	enabled_calls[cbid] = (char)enable;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
	timestamp = funcTimestamp;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
					   CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
	request_buffer = funcBufferRequested;
	complete_buffer = funcBufferCompleted;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
	if (kind == CUPTI_ACTIVITY_KIND_KERNEL) // Kernels would run one at a time.
		abort();
	enabled_kinds[kind] = 1;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
	enabled_kinds[kind] = 0;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableDeviceGraph(uint8_t enable)
{
	traces_device_graphs = enable && !is_started;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
						       uint32_t count)
{
	while (is_started && count--)
		counted[config[count].kind] = (char)config[count].enable;
	return is_started ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_INITIALIZED;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
				       CUpti_Activity **next) // NOLINT
{
	uint8_t *at = *next ? (uint8_t *)*next + sizeof(record) : buffer;
	*next = (CUpti_Activity *)at;
	return at < buffer + validBufferSizeBytes ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *count) // NOLINT
{
	*count = dropped;
	dropped = 0;
	return CUPTI_SUCCESS;
}

static void need_buffer(void)
{
	if (record_count && !buffer_in_use)
		request_buffer(&buffer_in_use, &buffer_size, &(size_t){ 0 });
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
	pthread_mutex_lock(&lock);
	while (record_count && (flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED || !getenv("STANDIN_BUSY"))) {
		size_t filled = 0;
		uint8_t *buffer = buffer_in_use;
		for (; record_count && filled + sizeof(record) <= buffer_size; filled += sizeof(record))
			memcpy(buffer + filled, &records[--record_count], sizeof(record));
		buffer_in_use = NULL;
		need_buffer();
		complete_buffer(NULL, 0, buffer, buffer_size, filled);
	}
	pthread_mutex_unlock(&lock);
	return CUPTI_SUCCESS;
}

static void emit(record made)
{
	pthread_mutex_lock(&lock);
	if (record_count == MOST_RECORDS)
		dropped++;
	else if (enabled_kinds[made.any.kind])
		records[record_count++] = made;
	need_buffer();
	pthread_mutex_unlock(&lock);
}

// Gives the start of work that takes this long.
static uint64_t occupy(uint64_t duration)
{
	uint64_t now = timestamp ? timestamp() : time(NULL) * 1000000000,
		 start = (busy_until > now ? busy_until : now) + 5000;
	busy_until = start + duration;
	return start;
}

static void run_kernel(const char *name, unsigned blocks, unsigned threads)
{
	uint64_t start = occupy(1000 * blocks);
	emit((record){ .kernel = { .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
				   .start = start,
				   .end = busy_until,
				   .streamId = STREAM,
				   .gridX = (int)blocks,
				   .gridY = 1,
				   .gridZ = 1,
				   .blockX = (int)threads,
				   .blockY = 1,
				   .blockZ = 1,
				   .correlationId = correlation,
				   .name = name } });
}

static void run_copies(CUpti_ActivityMemcpyKind kind, size_t copies, size_t bytes)
{
	uint64_t start = occupy(bytes);
	emit((record){ .copy = { .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
				 .copyKind = kind,
#if CUDA_VERSION >= 13000
				 .copyCount = copies,
#endif
				 .bytes = bytes,
				 .start = start,
				 .end = busy_until,
				 .streamId = STREAM,
				 .correlationId = correlation } });
}

void standin_copy_batch(size_t copies, size_t bytes)
{
	run_copies(CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, copies, bytes);
}

static void migrate(CUpti_ActivityUnifiedMemoryCounterKind way, size_t bytes)
{
	uint64_t start = occupy(bytes);
	if (counted[way])
		emit((record){ .pages = { CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, way, bytes, start,
					  busy_until } });
}

// A graph's handle is its flags. One for the device launches itself once more.
static void run_graph(CUgraphExec graph)
{
	if (!enabled_kinds[CUPTI_ACTIVITY_KIND_GRAPH_TRACE]) {
		run_kernel("node_a", 2, 32);
		run_kernel("node_b", 3, 32);
		return;
	}
#if CUDA_VERSION >= 13000
	uint64_t start = occupy(5000);
	emit((record){ .graph = { CUPTI_ACTIVITY_KIND_GRAPH_TRACE, correlation, start, busy_until } });
	enabled_kinds[CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE] = graph && traces_device_graphs;
	start = occupy(5000);
	emit((record){ .device_graph = { CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE, 0, start, busy_until } });
#endif
}

static void note_memory(CUpti_ActivityMemoryOperationType operation, CUdeviceptr address, size_t bytes)
{
	emit((record){ .memory = { .kind = CUPTI_ACTIVITY_KIND_MEMORY2,
				   .memoryOperationType = operation,
				   .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
				   .correlationId = correlation,
				   .address = address,
				   .bytes = bytes,
				   .timestamp = occupy(0) } });
}

static void call_back(CUpti_CallbackId id, CUpti_ApiCallbackSite site, const void *parameters)
{
	CUresult result = CUDA_SUCCESS;
	CUpti_CallbackData data = { .callbackSite = site,
				    .functionParams = parameters,
				    .functionReturnValue = &result,
				    .correlationId = correlation += site == CUPTI_API_ENTER };
	cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &data.functionName);
	if (subscriber && enabled_calls[id])
		subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

#define CALL(name, work, ...)                                                                                \
	name##_params parameters = { __VA_ARGS__ };                                                          \
	call_back(CUPTI_DRIVER_TRACE_CBID_##name, CUPTI_API_ENTER, &parameters);                             \
	work;                                                                                                \
	call_back(CUPTI_DRIVER_TRACE_CBID_##name, CUPTI_API_EXIT, &parameters);                              \
	return CUDA_SUCCESS

CUresult cuInit(unsigned Flags)
{
	void *tool =
		getenv("CUDA_INJECTION64_PATH") ? dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW) : NULL;
	int (*initialise)(void) = tool ? (int (*)(void))dlsym(tool, "InitializeInjection") : NULL;
	if (initialise && initialise() != 1)
		return CUDA_ERROR_UNKNOWN;
	is_started = 1;
	for (unsigned id = 0; id < 2 && !getenv("STANDIN_LATE"); id++)
		emit((record){ .device = { .kind = CUPTI_ACTIVITY_KIND_DEVICE,
					   .id = id,
					   .uuid = { { 0x12, 0x34, (char)id } },
					   .name = "Stand-in GPU",
					   .isCudaVisible = 1 } });
	return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
	*driverVersion = (int)strtol(getenv("STANDIN_DRIVER") ?: "13000", NULL, 10);
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
	strncpy(name, "Stand-in GPU", len);
	return CUDA_SUCCESS;
}

#undef cuDeviceGetUuid
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
	*uuid = (CUuuid){ { 0x12, 0x34, (char)dev } };
	return CUDA_SUCCESS;
}

// A function's handle is its name.
CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
			unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
			CUstream hStream, void **kernelParams, void **extra)
{
	CALL(cuLaunchKernel, run_kernel((const char *)f, gridDimX, blockDimX), f);
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
	CALL(cuGraphLaunch, run_graph(hGraphExec), hGraphExec);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags)
{
	CALL(cuGraphInstantiateWithFlags, *phGraphExec = (CUgraphExec)flags, phGraphExec, hGraph, flags);
}

// It all goes to the device at once, and half of it comes back.
CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned flags)
{
	CALL(cuMemAllocManaged,
	     (migrate(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD, bytesize),
	      migrate(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH, bytesize / 2)),
	     dptr, bytesize, flags);
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
	*dptr = 0x7000000000;
	CALL(cuMemAlloc_v2, note_memory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION, *dptr, bytesize),
	     dptr, bytesize);
}

CUresult cuMemFree(CUdeviceptr dptr)
{
	CALL(cuMemFree_v2, note_memory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE, dptr, 0), dptr);
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
	CALL(cuMemcpyHtoD_v2, run_copies(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, 1, ByteCount), dstDevice, srcHost,
	     ByteCount);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
	CALL(cuMemcpyDtoH_v2, run_copies(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, 1, ByteCount), dstHost, srcDevice,
	     ByteCount);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
	CALL(cuModuleLoadData, usleep(2000), module, image);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
	CALL(cuStreamSynchronize, while (timestamp && timestamp() < busy_until) usleep(100), hStream);
}
