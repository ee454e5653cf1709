#include "target/opencl/kernels.h"

#include <stdlib.h>

#include "target/device/modules.h"
#include "target/device/table.h"
#include "target/opencl/calls.h"

static struct table kernel_names; // by handle: the ids of its task, in the upper half, and of its name

static uint64_t look_up_names(cl_kernel kernel)
{
	KEEP_ERRNO;
	uint64_t began = now_ns(), ids = 0;
	size_t size = 0;
	next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);
	char *name = calloc(size + 1, 1);
	if (name && !next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, name, NULL))
		ids = name_id(name);
	free(name);
	char *task = modules_read_java_task((uintptr_t)kernel);
	ids |= task ? (uint64_t)name_id(task) << 32 : 0;
	free(task);
	table_set(&kernel_names, (uintptr_t)kernel, ids);
	channel_charge(now_ns() - began);
	return ids;
}

void kernel_describe(struct command_record *command, cl_kernel kernel, cl_uint dimensions,
		     const size_t *global, const size_t *local)
{
	uint64_t ids = table_get(&kernel_names, (uintptr_t)kernel);
	if (!ids) {
		ids = look_up_names(kernel);
		command->flags |= FIRST_LAUNCH;
	}
	command->name = (uint32_t)ids;
	command->kernel.task = ids >> 32;
	for (cl_uint i = 0; i < dimensions && i < COUNT_OF(command->kernel.global); i++) {
		command->kernel.global[i] = global ? global[i] : 0;
		command->kernel.local[i] = local ? local[i] : 0;
	}
}

// A new kernel may have the handle of one that was released.
static cl_kernel forget_name(cl_kernel kernel)
{
	KEEP_ERRNO;
	table_set(&kernel_names, (uintptr_t)kernel, 0);
	return kernel;
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status)
{
	return forget_name(next.clCreateKernel(program, name, status));
}

static cl_kernel clone_kernel(cl_kernel original, cl_int *status)
{
	return forget_name(next.clCloneKernel(original, status));
}

static cl_int create_kernels(cl_program program, cl_uint room, cl_kernel *kernels, cl_uint *count_out)
{
	cl_uint own_count = 0, *count = count_out ? count_out : &own_count;
	cl_int status = next.clCreateKernelsInProgram(program, room, kernels, count);
	for (cl_uint i = 0; !status && kernels && i < *count && i < room; i++)
		forget_name(kernels[i]);
	return status;
}

static cl_int enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
			    const size_t *offset, const size_t *global, const size_t *local, cl_uint waits,
			    const cl_event *wait_list, cl_event *event)
{
	struct call call;
	CALL_BEGIN(&call, COMMAND_KERNEL, clEnqueueNDRangeKernel, event);
	cl_int status = next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits,
						    wait_list, call.event);
	if (!call_end(&call, status))
		return status;
	kernel_describe(&call.command, kernel, dimensions, global, local);
	call_report_enqueued(&call, queue);
	return status;
}

static cl_int enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint waits, const cl_event *wait_list,
			   cl_event *event)
{
	struct call call;
	CALL_BEGIN(&call, COMMAND_KERNEL, clEnqueueTask, event);
	cl_int status = next.clEnqueueTask(queue, kernel, waits, wait_list, call.event);
	if (!call_end(&call, status))
		return status;
	kernel_describe(&call.command, kernel, 1, &(size_t){ 1 }, &(size_t){ 1 });
	call_report_enqueued(&call, queue);
	return status;
}

static cl_int enqueue_native(cl_command_queue queue, void (*function)(void *), void *arguments, size_t size,
			     cl_uint buffer_count, const cl_mem *buffers, const void **places, cl_uint waits,
			     const cl_event *wait_list, cl_event *event)
{
	struct call call;
	CALL_BEGIN(&call, COMMAND_KERNEL, clEnqueueNativeKernel, event);
	cl_int status = next.clEnqueueNativeKernel(queue, function, arguments, size, buffer_count, buffers,
						   places, waits, wait_list, call.event);
	if (call_end(&call, status))
		call_report_enqueued(&call, queue);
	return status;
}

void hook_kernels(cl_icd_dispatch *table)
{
	table->clCreateKernel = create_kernel;
	table->clCloneKernel = clone_kernel;
	table->clCreateKernelsInProgram = create_kernels;
	table->clEnqueueNDRangeKernel = enqueue_range;
	table->clEnqueueTask = enqueue_task;
	table->clEnqueueNativeKernel = enqueue_native;
}
