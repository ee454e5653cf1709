// lint: -DCL_TARGET_OPENCL_VERSION=200
// launches ROUNDS BATCH LOOPS [wait]: rounds of BATCH launches and a clFinish, of a kernel that loops LOOPS
// times. With "wait" it times each launch as TornadoVM's profiler does, by waiting for it. Prints the mean
// microseconds a launch, and does it all again for each line of its input.
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double microseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, int wait)
{
	cl_event event;
	cl_ulong start, end;
	cl_int failed = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ 1 }, NULL, 0, NULL,
					       wait ? &event : NULL);
	if (failed || !wait)
		return failed;
	return clWaitForEvents(1, &event) |
	       clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof(start), &start, NULL) |
	       clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end), &end, NULL) |
	       clReleaseEvent(event);
}

int main(int count, char **words)
{
	const char *source = "kernel void spin(global uint *x, int loops) {"
			     "  uint v = *x; for (int i = 0; i < loops; i++) v = v * v + i; *x = v; }";
	cl_platform_id platform;
	cl_device_id device;
	if (count < 4 || clGetPlatformIDs(1, &platform, NULL) ||
	    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
		return 2;
	long rounds = strtol(words[1], NULL, 10), batch = strtol(words[2], NULL, 10);
	int loops = (int)strtol(words[3], NULL, 10), wait = count > 4;
	const cl_queue_properties profiling[] = { CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0 };
	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	cl_command_queue queue =
		clCreateCommandQueueWithProperties(context, device, wait ? profiling : NULL, NULL);
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	cl_int failed = clBuildProgram(program, 1, &device, NULL, NULL, NULL);
	cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(cl_uint), NULL, NULL);
	cl_kernel kernel = clCreateKernel(program, "spin", NULL);
	failed |= clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer) |
		  clSetKernelArg(kernel, 1, sizeof(loops), &loops);
	failed |= launch(queue, kernel, wait) | clFinish(queue); // The first compiles.

	do {
		double began = microseconds();
		for (long round = 0; round < rounds; round++) {
			for (long i = 0; i < batch; i++)
				failed |= launch(queue, kernel, wait);
			failed |= clFinish(queue);
		}
		printf("%.3f\n", (microseconds() - began) / (double)(rounds * batch));
	} while (!fflush(stdout) && getchar() == '\n');
	return failed != 0;
}
