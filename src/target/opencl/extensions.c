// Commands from extensions, whose functions the program fetches by name.
//
// The kernels of a command buffer are counted each time that it is enqueued. They have no events, so no
// times.
#include <stdlib.h>
#include <string.h>

#include "target/device/stacks.h"
#include "target/device/table.h"
#include "target/opencl/calls.h"
#include "target/opencl/kernels.h"
#include "target/opencl/queues.h"

// Older headers lack cl_khr_command_buffer.
typedef void *command_buffer;
typedef command_buffer create_function(cl_uint, const cl_command_queue *, const void *, cl_int *);
typedef cl_int record_function(command_buffer, cl_command_queue, const void *, cl_kernel, cl_uint,
			       const size_t *, const size_t *, const size_t *, cl_uint, const cl_uint *,
			       cl_uint *, void *);
typedef cl_int replay_function(cl_uint, cl_command_queue *, command_buffer, cl_uint, const cl_event *,
			       cl_event *);

struct recorded_launch {
	struct command_record command;
	struct recorded_launch *earlier;
};

// Never freed, like a queue: a new buffer takes over the entry of its handle.
struct recording {
	uint32_t device;
	struct recorded_launch *_Atomic latest;
};

static struct table recordings; // by handle
static void *_Atomic drivers_create, *_Atomic drivers_record, *_Atomic drivers_replay;

static struct recording *find_recording(command_buffer buffer)
{
	return (struct recording *)table_get(&recordings, (uintptr_t)buffer);
}

static command_buffer create(cl_uint count, const cl_command_queue *queues, const void *properties,
			     cl_int *status)
{
	command_buffer buffer = ((create_function *)drivers_create)(count, queues, properties, status);
	KEEP_ERRNO;
	struct recording *recording = buffer ? find_recording(buffer) ?: calloc(1, sizeof(*recording)) : NULL;
	if (!recording)
		return buffer;
	for (struct recorded_launch *old; (old = recording->latest); free(old))
		recording->latest = old->earlier;
	const struct queue *queue = count == 1 ? queue_of(queues[0]) : NULL;
	recording->device = queue ? queue->device : 0;
	table_set(&recordings, (uintptr_t)buffer, (uintptr_t)recording);
	return buffer;
}

static cl_int record(command_buffer buffer, cl_command_queue queue, const void *properties, cl_kernel kernel,
		     cl_uint dimensions, const size_t *offset, const size_t *global, const size_t *local,
		     cl_uint waits, const cl_uint *wait_list, cl_uint *point, void *handle)
{
	cl_int status =
		((record_function *)drivers_record)(buffer, queue, properties, kernel, dimensions, offset,
						    global, local, waits, wait_list, point, handle);
	KEEP_ERRNO;
	struct recording *recording = status ? NULL : find_recording(buffer);
	struct recorded_launch *launch = recording ? calloc(1, sizeof(*launch)) : NULL;
	if (launch) {
		kernel_describe(&launch->command, kernel, dimensions, global, local);
		launch->earlier = atomic_exchange(&recording->latest, launch);
	}
	return status;
}

static cl_int replay(cl_uint count, cl_command_queue *queues, command_buffer buffer, cl_uint waits,
		     const cl_event *wait_list, cl_event *event)
{
	static atomic_bool told;
	struct call call;
	CALL_BEGIN(&call, COMMAND_KERNEL, clEnqueueCommandBufferKHR, NULL);
	cl_int status = ((replay_function *)drivers_replay)(count, queues, buffer, waits, wait_list, event);
	const struct recording *recording = call_end(&call, status) ? find_recording(buffer) : NULL;
	if (!recording)
		return status;
	if (!atomic_exchange(&told, true))
		channel_notice(
			"kernels in OpenCL command buffers are counted but not timed, and copies in them "
			"are not recorded");
	struct command_record command = call.command;
	command.device = recording->device;
	command.flags = REPLAYED;
	stack_sample(&command, command.returned);
	for (const struct recorded_launch *launch = recording->latest; launch; launch = launch->earlier) {
		command.name = launch->command.name;
		command.kernel = launch->command.kernel;
		channel_send_command(&command);
		command.returned = command.called; // The call's time counts once.
	}
	return status;
}

// Gives what the program is to call instead of the driver's function.
static void *intercept(const char *name, void *function)
{
	static const struct hook {
		const char *name;
		void *_Atomic *drivers, *own;
	} hooks[] = {
		{ "clCreateCommandBufferKHR", &drivers_create, create },
		{ "clCommandNDRangeKernelKHR", &drivers_record, record },
		{ "clEnqueueCommandBufferKHR", &drivers_replay, replay },
	};
	if (!function)
		return NULL;
	for (const struct hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++) {
		if (strcmp(name, hook->name) != 0)
			continue;
		void *known = NULL;
		if (atomic_compare_exchange_strong(hook->drivers, &known, function) || known == function)
			return hook->own;
		channel_notice(
			"OpenCL command buffers are recorded only on the first platform that has them");
	}
	if (!strcmp(name, "clEnqueueMemcpyINTEL"))
		channel_notice("the program fetched %s; copies of unified shared memory are not recorded",
			       name);
	return function;
}

static void *get_function(const char *name)
{
	return intercept(name, next.clGetExtensionFunctionAddress(name));
}

static void *get_platform_function(cl_platform_id platform, const char *name)
{
	return intercept(name, next.clGetExtensionFunctionAddressForPlatform(platform, name));
}

void hook_extensions(cl_icd_dispatch *table)
{
	table->clGetExtensionFunctionAddress = get_function;
	table->clGetExtensionFunctionAddressForPlatform = get_platform_function;
}
