// Each record is read through the oldest version of its struct that has the fields, as later ones only add to
// it.
#include "target/cuda/activity.h"

#include "target/cuda/buffers.h"
#include "target/cuda/gpus.h"
#include "target/cuda/pending.h"
#include "target/device/names.h"
#include "wire/cupti_search.h"

#define HAS_NEWER_RECORDS (CUPTI_API_VERSION >= 26) // of CUDA 12.8

enum { MOST_KINDS = 64 };

static atomic_bool is_enabled[MOST_KINDS], has_own_clock;

static void read_device(const CUpti_ActivityDevice4 *device)
{
	if (device->isCudaVisible)
		gpu_describe(device->id, device->name, &device->uuid);
}

// Work that had not finished by the last flush has no times, and is only counted.
static void report(struct command_record *command, uint32_t device, uint32_t stream, uint64_t start,
		   uint64_t end)
{
	command->device = gpu_use(device);
	command->queue = stream;
	command->start = start && end ? start : 0;
	command->end = start && end ? end : 0;
	channel_send_command(command);
}

static void read_kernel(const CUpti_ActivityKernel4 *kernel)
{
	struct command_record command = pending_find(kernel->correlationId).command;
	const uint32_t grid[] = { kernel->gridX, kernel->gridY, kernel->gridZ };
	const uint32_t block[] = { kernel->blockX, kernel->blockY, kernel->blockZ };
	size_t dimensions = grid[2] * block[2] > 1 ? 3 : grid[1] * block[1] > 1 ? 2 : 1;
	command.kind = COMMAND_KERNEL;
	command.detail = 0;
	command.name = kernel->name ? name_id(kernel->name) : 0;
	for (size_t i = 0; i < COUNT_OF(grid); i++) {
		command.kernel.global[i] = i < dimensions ? (uint64_t)grid[i] * block[i] : 0;
		command.kernel.local[i] = i < dimensions ? block[i] : 0;
	}
	report(&command, kernel->deviceId, kernel->streamId, kernel->start, kernel->end);
}

static struct command_record transfer(uint32_t correlation, enum direction direction, uint64_t bytes)
{
	struct host_call call = pending_find(correlation);
	call.command.kind = COMMAND_TRANSFER;
	call.command.detail = direction;
	call.command.name = 0;
	call.command.memory.bytes = bytes;
	call.command.memory.buffer = direction == FROM_DEVICE ? call.from : call.to;
	return call.command;
}

static void read_copy(const CUpti_ActivityMemcpy4 *copy)
{
	unsigned kind = copy->copyKind;
	bool in = kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD || kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOA;
	bool out = kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH || kind == CUPTI_ACTIVITY_MEMCPY_KIND_ATOH;
	if (kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOH)
		return;
	struct command_record command = transfer(copy->runtimeCorrelationId ?: copy->correlationId,
						 in    ? TO_DEVICE
						 : out ? FROM_DEVICE
						       : ON_DEVICE,
						 copy->bytes);
#if HAS_NEWER_RECORDS
	if (cupti.version >= CUPTI_OF_12_8)
		command.memory.more_copies = (((const CUpti_ActivityMemcpy6 *)copy)->copyCount ?: 1) - 1;
#endif
	report(&command, copy->deviceId, copy->streamId, copy->start, copy->end);
}

static void read_peer_copy(const CUpti_ActivityMemcpyPtoP3 *copy)
{
	struct command_record command = transfer(copy->correlationId, ON_DEVICE, copy->bytes);
	report(&command, copy->deviceId, copy->streamId, copy->start, copy->end);
}

static void read_fill(const CUpti_ActivityMemset3 *fill)
{
	struct command_record command = transfer(fill->correlationId, ON_DEVICE, fill->bytes);
	report(&command, fill->deviceId, fill->streamId, fill->start, fill->end);
}

static void read_migration(const CUpti_ActivityUnifiedMemoryCounter2 *pages)
{
	bool in = pages->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
	bool out = pages->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
	struct command_record command = { .kind = COMMAND_TRANSFER,
					  .detail = in    ? TO_DEVICE
						    : out ? FROM_DEVICE
							  : ON_DEVICE,
					  .flags = UNASKED,
					  .name = LITERAL_ID("(managed memory)"),
					  .memory = { pages->value, pages->address } };
	report(&command, out ? pages->srcId : pages->dstId, 0, pages->start, pages->end);
}

#if HAS_NEWER_RECORDS
static void read_graph(const CUpti_ActivityGraphTrace *graph)
{
	struct command_record command = pending_find(graph->correlationId).command;
	command.kind = COMMAND_KERNEL;
	command.name = LITERAL_ID("(graph)");
	report(&command, graph->deviceId, graph->streamId, graph->start, graph->end);
}

static void read_device_graph(const CUpti_ActivityDeviceGraphTrace *graph)
{
	struct command_record command = { .kind = COMMAND_KERNEL,
					  .flags = REPLAYED,
					  .name = LITERAL_ID("(graph launched by the device)") };
	report(&command, graph->deviceId, (uint32_t)graph->streamId, graph->start, graph->end);
}
#endif

static void read_memory(const CUpti_ActivityMemory3 *memory)
{
	if (memory->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
	    memory->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED)
		return;
	enum command_kind kind =
		memory->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION
			? COMMAND_ALLOCATION
			: COMMAND_FREE;
	struct command_record command = pending_find(memory->correlationId).command;
	if (command.kind != kind) // such as a module's own variables
		command = (struct command_record){ .kind = kind };
	command.flags = BY_ADDRESS;
	command.memory.buffer = memory->address;
	command.memory.bytes = memory->bytes;
	report(&command, memory->deviceId, 0, command.called ?: memory->timestamp,
	       command.returned ?: memory->timestamp);
}

// A module's load, which is timed already, may include its compilation. With lazy loading a launch does.
static void read_compilation(const CUpti_ActivityJit *jit)
{
	if (jit->jitOperationType != CUPTI_ACTIVITY_JIT_OPERATION_COMPILE)
		return;
	if (pending_find_kind(jit->correlationId) == COMMAND_BUILD)
		return;
	struct command_record command = { .kind = COMMAND_BUILD,
					  .detail = STAGE_JIT,
					  .name = LITERAL_ID("(module)") };
	report(&command, jit->deviceId, 0, jit->start, jit->end);
}

static void read_record(const void *record)
{
	switch (((const CUpti_Activity *)record)->kind) {
	case CUPTI_ACTIVITY_KIND_DEVICE:
		read_device(record);
		break;
	case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
		read_kernel(record);
		break;
	case CUPTI_ACTIVITY_KIND_MEMCPY:
		read_copy(record);
		break;
	case CUPTI_ACTIVITY_KIND_MEMCPY2:
		read_peer_copy(record);
		break;
	case CUPTI_ACTIVITY_KIND_MEMSET:
		read_fill(record);
		break;
	case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
		read_migration(record);
		break;
#if HAS_NEWER_RECORDS
	case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
		read_graph(record);
		break;
	case CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE:
		read_device_graph(record);
		break;
#endif
	case CUPTI_ACTIVITY_KIND_MEMORY2:
		read_memory(record);
		break;
	case CUPTI_ACTIVITY_KIND_JIT:
		read_compilation(record);
		break;
	default:
		break;
	}
}

// On CUPTI's thread, or any that flushes.
static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t filled)
{
	KEEP_ERRNO;
	for (CUpti_Activity *record = NULL; filled && !cupti.ActivityGetNextRecord(buffer, filled, &record);)
		read_record(record);
	size_t dropped = 0;
	if (!cupti.ActivityGetNumDroppedRecords(context, stream, &dropped))
		channel_count_lost(dropped);
	buffer_take_back(buffer);
}

// CUPTI cannot be told to take its own clock again.
static uint64_t timestamp(void)
{
	struct timespec time;
	clock_gettime(has_own_clock ? CLOCK_REALTIME : CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static CUptiResult enable(CUpti_ActivityKind kind)
{
	CUptiResult result = is_enabled[kind] ? CUPTI_SUCCESS : cupti.ActivityEnable(kind);
	is_enabled[kind] = !result;
	return result;
}

static bool enable_migrations(void)
{
#define MIGRATIONS(way)                                                                                      \
	{ CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,                                   \
	  CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_##way, .enable = 1 }
	CUpti_ActivityUnifiedMemoryCounterConfig counters[] = { MIGRATIONS(HTOD), MIGRATIONS(DTOH),
								MIGRATIONS(DTOD) };
	return is_enabled[CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER] ||
	       (cupti.ActivityConfigureUnifiedMemoryCounter &&
		!cupti.ActivityConfigureUnifiedMemoryCounter(counters, COUNT_OF(counters)) &&
		!enable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER));
}

// CUPTI may have refused while the driver was still starting.
void activity_expect_migrations(void)
{
	static atomic_bool has_tried;
	if (!atomic_exchange(&has_tried, true) && !enable_migrations())
		channel_notice("CUPTI cannot trace managed memory here, so its migrations are missing");
}

// CUPTI reports them only along with whole graphs, which then hide their kernels.
void activity_expect_device_graphs(void)
{
	static atomic_bool has_tried;
	if (atomic_exchange(&has_tried, true))
		return;
#if HAS_NEWER_RECORDS
	if (cupti.ActivityEnableDeviceGraph && !enable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE)) {
		channel_notice("the program made a graph for the device to launch; from then on, CUDA graphs "
			       "are timed whole and their kernels are not listed");
		return;
	}
#endif
	channel_notice("graphs that the device launches are missing: they need CUDA 12.8 or later");
}

void activity_disable(void)
{
	for (int kind = 0; cupti.ActivityDisable && kind < MOST_KINDS; kind++)
		if (is_enabled[kind])
			cupti.ActivityDisable(kind);
}

void activity_restore_clock(void)
{
	has_own_clock = true;
}

bool activity_enable(void)
{
	// Plain KERNEL records would make kernels run one at a time.
	static const CUpti_ActivityKind optional[] = {
		CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_MEMCPY,  CUPTI_ACTIVITY_KIND_MEMCPY2,
		CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMORY2, CUPTI_ACTIVITY_KIND_JIT,
	};
	if (cupti.ActivityEnableDeviceGraph) // Later is too late.
		cupti.ActivityEnableDeviceGraph(true);
	if (!succeeded(cupti.ActivityRegisterTimestampCallback(timestamp), "use tare's clock") ||
	    !succeeded(cupti.ActivityRegisterCallbacks(buffer_lend, take_buffer), "take buffers") ||
	    !succeeded(enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL), "trace kernels"))
		return false;
	for (size_t i = 0; i < COUNT_OF(optional); i++)
		if (enable(optional[i]))
			channel_notice("CUPTI refused activity kind %d, so some CUDA work is missing",
				       optional[i]);
	enable_migrations();
	return true;
}
