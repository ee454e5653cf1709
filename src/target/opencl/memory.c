#include "target/opencl/memory.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "target/opencl/calls.h"
#include "target/opencl/pending.h"

struct span {
	uintptr_t start, end;
};

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;
static void *shared_spans; // a tsearch tree

#define MEMORY_INFO(type, memory, name)                                                                      \
	({                                                                                                   \
		type value_ = 0;                                                                             \
		next.clGetMemObjectInfo(memory, name, sizeof(type), &value_, NULL);                          \
		value_;                                                                                      \
	})

void memory_locate(struct command_record *command, cl_mem memory, size_t offset)
{
	cl_mem parent = MEMORY_INFO(cl_mem, memory, CL_MEM_ASSOCIATED_MEMOBJECT);
	command->memory.buffer = (uintptr_t)(parent ? parent : memory);
	command->memory.offset = offset + (parent ? MEMORY_INFO(size_t, memory, CL_MEM_OFFSET) : 0);
	if (MEMORY_INFO(cl_mem_flags, memory, CL_MEM_FLAGS) & CL_MEM_READ_ONLY)
		command->flags |= READ_ONLY;
}

static void report_free(const void *buffer)
{
	KEEP_ERRNO;
	uint64_t now = now_ns();
	channel_send_command(&(struct command_record){
		.kind = COMMAND_FREE, .start = now, .end = now, .memory.buffer = (uintptr_t)buffer });
}

static void on_destroyed(cl_mem memory, void *unused)
{
	report_free(memory);
}

// The driver makes this copy when it sees fit, and gives it no event.
static void report_initial_copy(struct command_record copy)
{
	copy.kind = COMMAND_TRANSFER;
	copy.detail = TO_DEVICE;
	copy.called = copy.returned;
	copy.start = copy.end = 0;
	channel_send_command(&copy);
}

static cl_mem allocated(struct call *call, cl_context context, cl_mem_flags flags, cl_mem memory)
{
	KEEP_ERRNO;
	if (!call_end(call, !memory) || MEMORY_INFO(cl_mem, memory, CL_MEM_ASSOCIATED_MEMOBJECT))
		return memory;
	call->command.device = context_device_id(context);
	call->command.memory.buffer = (uintptr_t)memory;
	call->command.memory.bytes = MEMORY_INFO(size_t, memory, CL_MEM_SIZE);
	call_report(call);
	if (flags & CL_MEM_COPY_HOST_PTR)
		report_initial_copy(call->command);
	next.clSetMemObjectDestructorCallback(memory, on_destroyed, NULL);
	return memory;
}

#define ALLOCATE(function, ...)                                                                              \
	struct call call;                                                                                    \
	CALL_BEGIN(&call, COMMAND_ALLOCATION, function, NULL);                                               \
	return allocated(&call, context, flags, next.function(__VA_ARGS__))

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status)
{
	ALLOCATE(clCreateBuffer, context, flags, size, host, status);
}

static cl_mem create_buffer_with_properties(cl_context context, const cl_mem_properties *properties,
					    cl_mem_flags flags, size_t size, void *host, cl_int *status)
{
	ALLOCATE(clCreateBufferWithProperties, context, properties, flags, size, host, status);
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
			   const cl_image_desc *shape, void *host, cl_int *status)
{
	ALLOCATE(clCreateImage, context, flags, format, shape, host, status);
}

static cl_mem create_image_with_properties(cl_context context, const cl_mem_properties *properties,
					   cl_mem_flags flags, const cl_image_format *format,
					   const cl_image_desc *shape, void *host, cl_int *status)
{
	ALLOCATE(clCreateImageWithProperties, context, properties, flags, format, shape, host, status);
}

static cl_mem create_image_2d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
			      size_t width, size_t height, size_t pitch, void *host, cl_int *status)
{
	ALLOCATE(clCreateImage2D, context, flags, format, width, height, pitch, host, status);
}

static cl_mem create_image_3d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
			      size_t width, size_t height, size_t depth, size_t row_pitch, size_t slice_pitch,
			      void *host, cl_int *status)
{
	ALLOCATE(clCreateImage3D, context, flags, format, width, height, depth, row_pitch, slice_pitch, host,
		 status);
}

// An event may keep its buffers alive, and the layer must not prolong their lives.
static cl_int release_memory(cl_mem memory)
{
	pending_harvest();
	return next.clReleaseMemObject(memory);
}

// Spans that overlap are equal.
static int compare_spans(const void *a, const void *b)
{
	const struct span *left = a, *right = b;
	return left->end <= right->start ? -1 : left->start >= right->end;
}

static struct span *find_span(const void *address)
{
	struct span wanted = { (uintptr_t)address, (uintptr_t)address + 1 };
	struct span **found = tfind(&wanted, &shared_spans, compare_spans);
	return found ? *found : NULL;
}

bool memory_is_shared(const void *address)
{
	pthread_mutex_lock(&shared_lock);
	bool shared = find_span(address);
	pthread_mutex_unlock(&shared_lock);
	return shared;
}

static void *allocate_shared(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
	struct call call;
	CALL_BEGIN(&call, COMMAND_ALLOCATION, clSVMAlloc, NULL);
	void *address = next.clSVMAlloc(context, flags, size, alignment);
	if (!call_end(&call, !address))
		return address;
	KEEP_ERRNO;
	call.command.device = context_device_id(context);
	call.command.memory.buffer = (uintptr_t)address;
	call.command.memory.bytes = size;
	call.command.flags = BY_ADDRESS;
	call_report(&call);
	struct span *span = malloc(sizeof(*span));
	if (span) {
		*span = (struct span){ (uintptr_t)address, (uintptr_t)address + size };
		pthread_mutex_lock(&shared_lock);
		struct span **entry = tsearch(span, &shared_spans, compare_spans);
		if (!entry || *entry != span)
			free(span);
		pthread_mutex_unlock(&shared_lock);
	}
	return address;
}

static void forget_shared(void *address)
{
	pthread_mutex_lock(&shared_lock);
	struct span *span = find_span(address);
	if (span)
		tdelete(span, &shared_spans, compare_spans);
	pthread_mutex_unlock(&shared_lock);
	if (span)
		report_free(address);
	free(span);
}

static void free_shared(cl_context context, void *address)
{
	forget_shared(address);
	next.clSVMFree(context, address);
}

static cl_int enqueue_free_shared(cl_command_queue queue, cl_uint count, void **addresses,
				  void (*own_free)(cl_command_queue, cl_uint, void **, void *), void *data,
				  cl_uint waits, const cl_event *wait_list, cl_event *event)
{
	// The program's own function may free the list before the call returns.
	for (cl_uint i = 0; addresses && !own_free && i < count; i++)
		forget_shared(addresses[i]);
	return next.clEnqueueSVMFree(queue, count, addresses, own_free, data, waits, wait_list, event);
}

void hook_memory(cl_icd_dispatch *table)
{
	table->clCreateBuffer = create_buffer;
	table->clCreateBufferWithProperties = create_buffer_with_properties;
	table->clCreateImage = create_image;
	table->clCreateImageWithProperties = create_image_with_properties;
	table->clCreateImage2D = create_image_2d;
	table->clCreateImage3D = create_image_3d;
	table->clReleaseMemObject = release_memory;
	table->clSVMAlloc = allocate_shared;
	table->clSVMFree = free_shared;
	table->clEnqueueSVMFree = enqueue_free_shared;
}
