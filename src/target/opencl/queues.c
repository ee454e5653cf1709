#include "target/opencl/queues.h"

#include <stdlib.h>
#include <string.h>

#include "target/device/table.h"

enum { DEVICE_UUID = 0x106a }; // of cl_khr_device_uuid, which older headers lack

static struct table queues, devices; // by handle
static _Atomic uint32_t queue_count, device_count;

uint32_t device_id(cl_device_id handle)
{
	uint32_t id = table_get(&devices, (uintptr_t)handle);
	if (id || !handle)
		return id;
	char name[256] = "";
	cl_device_type type = 0;
	next.clGetDeviceInfo(handle, CL_DEVICE_NAME, sizeof(name) - 1, name, NULL);
	next.clGetDeviceInfo(handle, CL_DEVICE_TYPE, sizeof(type), &type, NULL);
	struct device_record record = { .header = { RECORD_DEVICE, .id = ++device_count },
					.name = name_id(name),
					.is_host = (type & CL_DEVICE_TYPE_CPU) != 0 };
	// A driver may tell the program of a query that it does not know, so a CPU is not asked.
	if (!record.is_host)
		next.clGetDeviceInfo(handle, DEVICE_UUID, sizeof(record.uuid), record.uuid, NULL);
	channel_send(&record.header, sizeof(record), NULL, 0);
	table_set(&devices, (uintptr_t)handle, record.header.id);
	return record.header.id;
}

uint32_t context_device_id(cl_context context)
{
	cl_device_id device = NULL;
	size_t size = 0;
	if (!next.clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, NULL, &size) &&
	    size == sizeof(cl_device_id))
		next.clGetContextInfo(context, CL_CONTEXT_DEVICES, size, &device, NULL);
	return device_id(device);
}

struct queue *find_queue(cl_command_queue handle)
{
	return (struct queue *)table_get(&queues, (uintptr_t)handle);
}

static struct queue *describe_queue(cl_command_queue handle)
{
	struct queue *queue = find_queue(handle) ?: calloc(1, sizeof(*queue));
	if (!queue)
		return NULL;
	cl_device_id device = NULL;
	cl_command_queue_properties flags = 0;
	next.clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
	next.clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof(flags), &flags, NULL);
	if (!(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)))
		channel_notice("profiling could not be turned on for an OpenCL queue, so its commands are "
			       "counted but not timed");
	queue->id = ++queue_count;
	queue->device = device_id(device);
	queue->out_of_order = flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
	queue->hides_profiling = false;
	table_set(&queues, (uintptr_t)handle, (uintptr_t)queue);
	return queue;
}

struct queue *queue_of(cl_command_queue handle)
{
	return find_queue(handle) ?: describe_queue(handle);
}

// `asked` is the program's list of properties, of `size` bytes.
static cl_command_queue created(cl_command_queue handle, bool added_profiling, const void *asked, size_t size)
{
	KEEP_ERRNO;
	struct queue *queue = handle ? describe_queue(handle) : NULL;
	if (queue && added_profiling) {
		queue->hides_profiling = true;
		queue->properties_size = size;
		if (size)
			memcpy(queue->properties, asked, size);
	}
	return handle;
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
				     cl_command_queue_properties flags, cl_int *status)
{
	cl_command_queue queue = NULL;
	if (!(flags & CL_QUEUE_PROFILING_ENABLE))
		queue = next.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, status);
	return created(queue ?: next.clCreateCommandQueue(context, device, flags, status), queue, NULL, 0);
}

// Copies a list of properties with profiling turned on. False if there is no need, or no room.
static bool add_profiling(const cl_queue_properties *asked, cl_queue_properties *changed, size_t *size)
{
	enum { MOST = COUNT_OF((struct queue){ 0 }.properties) };
	cl_queue_properties flags = 0;
	size_t read = 0, written = 0;
	for (; asked && asked[read]; read += 2) {
		if (read + 5 > MOST)
			return false;
		if (asked[read] == CL_QUEUE_PROPERTIES && !flags) {
			flags = asked[read + 1];
			continue;
		}
		changed[written++] = asked[read];
		changed[written++] = asked[read + 1];
	}
	changed[written++] = CL_QUEUE_PROPERTIES;
	changed[written++] = flags | CL_QUEUE_PROFILING_ENABLE;
	changed[written] = 0;
	*size = asked ? (read + 1) * sizeof(*asked) : 0;
	return !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

static cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
						     const cl_queue_properties *asked, cl_int *status)
{
	cl_queue_properties changed[COUNT_OF((struct queue){ 0 }.properties)];
	cl_command_queue queue = NULL;
	size_t size = 0;
	if (add_profiling(asked, changed, &size))
		queue = next.clCreateCommandQueueWithProperties(context, device, changed, status);
	return created(queue ?: next.clCreateCommandQueueWithProperties(context, device, asked, status),
		       queue, asked, size);
}

static cl_int answer_with_properties(const struct queue *queue, size_t size, void *value, size_t *size_out)
{
	if (value && size < queue->properties_size)
		return CL_INVALID_VALUE;
	if (value)
		memcpy(value, queue->properties, queue->properties_size);
	if (size_out)
		*size_out = queue->properties_size;
	return CL_SUCCESS;
}

static cl_int get_queue_info(cl_command_queue handle, cl_command_queue_info name, size_t size, void *value,
			     size_t *size_out)
{
	const struct queue *queue = find_queue(handle);
	bool hides = queue && queue->hides_profiling;
	if (hides && name == CL_QUEUE_PROPERTIES_ARRAY)
		return next.clGetCommandQueueInfo(handle, name, 0, NULL, &(size_t){ 0 })
			       ?: answer_with_properties(queue, size, value, size_out);
	cl_int status = next.clGetCommandQueueInfo(handle, name, size, value, size_out);
	if (hides && !status && value && name == CL_QUEUE_PROPERTIES)
		*(cl_command_queue_properties *)value &=
			~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
	return status;
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t size, void *value,
				 size_t *size_out)
{
	cl_command_queue handle = NULL;
	if (event)
		next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle, NULL);
	const struct queue *queue = find_queue(handle);
	return queue && queue->hides_profiling
		       ? CL_PROFILING_INFO_NOT_AVAILABLE
		       : next.clGetEventProfilingInfo(event, name, size, value, size_out);
}

void hook_queues(cl_icd_dispatch *table)
{
	table->clCreateCommandQueue = create_queue;
	table->clCreateCommandQueueWithProperties = create_queue_with_properties;
	table->clGetCommandQueueInfo = get_queue_info;
	table->clGetEventProfilingInfo = get_profiling_info;
}
