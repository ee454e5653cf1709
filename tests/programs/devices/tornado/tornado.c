// The native methods of the stand-in for TornadoVM.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <jni.h>

#define METHOD(name) JNICALL Java_uk_ac_manchester_tornado_runtime_TornadoCoreRuntime_##name

static cl_context context;
static cl_command_queue queue;
static char input[4 << 20], output[256];

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved)
{
	cl_platform_id platform;
	cl_device_id device;
	clGetPlatformIDs(1, &platform, NULL);
	clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
	context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
	return JNI_VERSION_1_6;
}

JNIEXPORT jlong METHOD(allocate)(JNIEnv *jni, jclass class, jint size)
{
	return (jlong)clCreateBuffer(context, size > sizeof(output) ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE,
				     size, NULL, NULL);
}

JNIEXPORT void METHOD(upload)(JNIEnv *jni, jclass class, jlong buffer, jint size)
{
	clEnqueueWriteBuffer(queue, (cl_mem)buffer, CL_FALSE, 0, size, input, 0, NULL, NULL);
}

JNIEXPORT void METHOD(download)(JNIEnv *jni, jclass class, jlong buffer, jint size)
{
	clEnqueueReadBuffer(queue, (cl_mem)buffer, CL_TRUE, 0, size, output, 0, NULL, NULL);
}

JNIEXPORT void METHOD(finish)(JNIEnv *jni, jclass class)
{
	clFinish(queue);
}

JNIEXPORT jlong METHOD(compile)(JNIEnv *jni, jclass class)
{
	const char *source = "kernel void step_once(global int *x) { x[0]++; }";
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
	return (jlong)clCreateKernel(program, "step_once", NULL);
}

JNIEXPORT void METHOD(enqueue)(JNIEnv *jni, jclass class, jlong kernel, jlong buffer)
{
	clSetKernelArg((cl_kernel)kernel, 0, sizeof(cl_mem), &buffer);
	clEnqueueNDRangeKernel(queue, (cl_kernel)kernel, 1, NULL, &(size_t){ 1 }, NULL, 0, NULL, NULL);
}
