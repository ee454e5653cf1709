// build: gcc -O2 -g -pthread -fno-optimize-sibling-calls {src} -o {out} -lOpenCL
// OpenCL programs with known counts, good habits and bad ones. The argument names one.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(call) ((call) ? (fprintf(stderr, "line %d failed\n", __LINE__), exit(1)) : (void)0)
#define NO_EVENTS 0, NULL, NULL

enum { SIZE = 4 << 20 };

static const char *source = "kernel void add(global int *x) { x[get_global_id(0)] += 3; }"
			    "kernel void flip(global int *x) { x[get_global_id(0)] ^= 5; }"
			    "kernel void churn(global uint *x) { uint v = x[0];"
			    "  for (int i = 0; i < 4000000; i++) v = v * v + i; x[0] = v; }";
static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_mem buffer;
static cl_kernel add, flip, churn;
static int data[SIZE / sizeof(int)];

static cl_program build(void)
{
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	MUST(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
	return program;
}

static cl_kernel kernel(cl_program program, const char *name)
{
	cl_kernel made = clCreateKernel(program, name, NULL);
	MUST(clSetKernelArg(made, 0, sizeof(cl_mem), &buffer));
	return made;
}

static inline __attribute__((always_inline)) void launch(cl_command_queue on, cl_kernel which)
{
	size_t global = which == churn ? 1 : 64, local = which == churn ? 1 : 16;
	MUST(clEnqueueNDRangeKernel(on, which, 1, NULL, &global, &local, NO_EVENTS));
}

static void upload(size_t offset, size_t size)
{
	MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, offset, size, data, NO_EVENTS));
}

static void download(size_t size)
{
	MUST(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, data, NO_EVENTS));
}

__attribute__((noinline)) void often(void)
{
	for (int i = 0; i < 30; i++)
		launch(queue, add);
}

__attribute__((noinline)) void seldom(void)
{
	for (int i = 0; i < 10; i++)
		launch(queue, add);
}

static void basics(void)
{
	upload(0, SIZE);
	often();
	seldom();
	launch(queue, churn);
	download(256);
	MUST(clReleaseMemObject(clCreateBuffer(context, 0, 100, NULL, NULL)));
	printf("%d\n", data[1]);
}

// Each size is a bit of its own, so a total shows which transfers it holds.
static void transfers(void)
{
	size_t origin[] = { 0, 0, 0 };
	cl_mem other = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 1 << 16, data, NULL);
	MUST(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 1 << 4, data, NO_EVENTS));
	MUST(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, origin, origin, (size_t[]){ 8, 4, 1 }, 0, 0, 0,
				      0, data, NO_EVENTS));
	MUST(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, origin, origin, (size_t[]){ 8, 4, 2 }, 0, 0, 0,
				     0, data, NO_EVENTS));
	MUST(clEnqueueCopyBuffer(queue, other, buffer, 0, 0, 1 << 7, NO_EVENTS));
	MUST(clEnqueueFillBuffer(queue, buffer, data, 4, 0, 1 << 8, NO_EVENTS));
	void *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 1 << 9, NO_EVENTS, NULL);
	MUST(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
	mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, 1 << 10,
				    NO_EVENTS, NULL);
	MUST(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
	cl_mem image = clCreateImage(context, 0, &(cl_image_format){ CL_RGBA, CL_UNSIGNED_INT8 },
				     &(cl_image_desc){ CL_MEM_OBJECT_IMAGE2D, 64, 64 }, NULL, NULL);
	MUST(clEnqueueWriteImage(queue, image, CL_TRUE, origin, (size_t[]){ 32, 16, 1 }, 0, 0, data,
				 NO_EVENTS));
	MUST(clEnqueueReadImage(queue, image, CL_TRUE, origin, (size_t[]){ 32, 32, 1 }, 0, 0, data,
				NO_EVENTS));
	char *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 1 << 15, 0);
	MUST(clEnqueueSVMMemcpy(queue, CL_TRUE, shared + 64, data, 1 << 13, NO_EVENTS));
	MUST(clEnqueueSVMMemcpy(queue, CL_TRUE, data, shared + 64, 1 << 14, NO_EVENTS));
	MUST(!clEnqueueWriteBuffer(queue, other, CL_FALSE, 0, (size_t)1 << 40, data, NO_EVENTS));
}

// Prints all that could give the layer away.
static void introspection(void)
{
	const cl_queue_properties asked[] = { CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
					      0 };
	cl_command_queue queues[] = { queue, clCreateCommandQueue(context, device, 0, NULL),
				      clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL),
				      clCreateCommandQueueWithProperties(context, device, asked, NULL) };
	for (size_t i = 0; i < sizeof(queues) / sizeof(cl_command_queue); i++) {
		cl_ulong flags = 0, list[8] = { 0 }, time = 0;
		size_t size = 0;
		cl_event event;
		MUST(clGetCommandQueueInfo(queues[i], CL_QUEUE_PROPERTIES, sizeof(flags), &flags, NULL));
		MUST(clGetCommandQueueInfo(queues[i], CL_QUEUE_PROPERTIES_ARRAY, sizeof(list), list, &size));
		MUST(clEnqueueTask(queues[i], add, 0, NULL, &event));
		MUST(clWaitForEvents(1, &event));
		int status =
			clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(time), &time, NULL);
		printf("%lx %zu %lx %d\n", flags, size, list[1], status);
		MUST(clReleaseEvent(event));
	}
	printf("%d\n", clEnqueueNDRangeKernel(queue, add, 0, NULL, NULL, NULL, NO_EVENTS));
	printf("%d %d\n", clFinish(NULL), clBuildProgram(NULL, 0, NULL, NULL, NULL, NULL));
}

static void stream(cl_command_queue on, int launches)
{
	for (int i = 1; i <= launches; i++) {
		launch(on, i % 2 ? add : flip);
		if (i % 500 == 0)
			MUST(clFinish(on));
	}
}

// A layer that waited for the first launch would never return from it.
static void gated(void)
{
	cl_event gate = clCreateUserEvent(context, NULL);
	cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
	MUST(clEnqueueNDRangeKernel(other, churn, 1, NULL, &(size_t){ 1 }, &(size_t){ 1 }, 1, &gate, NULL));
	stream(queue, 140000);
	MUST(clSetUserEventStatus(gate, CL_COMPLETE));
	MUST(clFinish(other));
}

static void *stream_on_own_queue(void *unused)
{
	stream(clCreateCommandQueue(context, device, 0, NULL), 1000);
	return NULL;
}

static void threads(void)
{
	pthread_t workers[4];
	for (int i = 0; i < 4; i++)
		MUST(pthread_create(&workers[i], NULL, stream_on_own_queue, NULL));
	for (int i = 0; i < 4; i++)
		MUST(pthread_join(workers[i], NULL));
}

static void killed(void)
{
	often();
	MUST(clFinish(queue));
	raise(SIGKILL);
}

static void forks(void)
{
	often();
	if (!fork())
		exit(0);
	wait(NULL);
}

#define FETCH(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name))

static void replays(void)
{
	if (!FETCH(clCreateCommandBufferKHR))
		exit(77);
	cl_command_buffer_khr commands = FETCH(clCreateCommandBufferKHR)(1, &queue, NULL, NULL);
	for (int i = 0; i < 3; i++)
		MUST(FETCH(clCommandNDRangeKernelKHR)(commands, NULL, NULL, i == 1 ? flip : add, 1, NULL,
						      &(size_t){ 64 }, &(size_t){ 16 }, NO_EVENTS, NULL));
	MUST(FETCH(clFinalizeCommandBufferKHR)(commands));
	for (int i = 0; i < 5; i++)
		MUST(FETCH(clEnqueueCommandBufferKHR)(0, NULL, commands, NO_EVENTS) || clFinish(queue));
}

// Until its input ends.
static void lingers(void)
{
	MUST(puts("ready") < 0 || fflush(stdout));
	getchar();
}

static void tidy(void)
{
	for (int i = 0; i < 12; i++) {
		memset(data, i, SIZE);
		upload(0, SIZE);
		launch(queue, churn);
		if (i == 5) // The host's turn.
			download(SIZE);
	}
}

static void repeats(void)
{
	for (int i = 0; i < 60; i++)
		upload(0, SIZE / 2);
}

// The change is to a word that spot checks pass over.
static void sparse(void)
{
	for (int i = 0; i < 60; i++) {
		data[1001] = i;
		upload(0, SIZE / 2);
	}
}

static void bounces(void)
{
	for (int i = 0; i < 40; i++) {
		launch(queue, add);
		download(SIZE / 2);
		upload(0, SIZE / 2);
	}
}

static void rebuilds(void)
{
	for (int i = 0; i < 2; i++)
		MUST(clReleaseProgram(build()));
}

int main(int count, char **words)
{
	// clang-format off
#define SCENARIO(name) { #name, name }
	// clang-format on
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = { SCENARIO(basics),  SCENARIO(transfers), SCENARIO(introspection), SCENARIO(gated),
			  SCENARIO(threads), SCENARIO(killed),    SCENARIO(forks),         SCENARIO(tidy),
			  SCENARIO(repeats), SCENARIO(sparse),    SCENARIO(bounces),       SCENARIO(rebuilds),
			  SCENARIO(replays), SCENARIO(lingers) };
	MUST(count != 2 || clGetPlatformIDs(1, &platform, NULL));
	MUST(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
	context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
	buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, SIZE, NULL, NULL);
	cl_program program = build();
	add = kernel(program, "add");
	flip = kernel(program, "flip");
	churn = kernel(program, "churn");
	for (size_t i = 0; i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (!strcmp(scenarios[i].name, words[1])) {
			scenarios[i].run();
			return clFinish(queue) != CL_SUCCESS;
		}
	}
	return 2;
}
