// Program builds.
#include <stdlib.h>
#include <string.h>

#include "target/device/table.h"
#include "target/opencl/calls.h"
#include "target/opencl/queues.h"

enum { LONGEST_NAME = 120 };

typedef void build_callback(cl_program program, void *data);

// The caller frees it. NULL if there is none.
static char *program_text(cl_program program, cl_program_info what)
{
	size_t size = 0;
	if (next.clGetProgramInfo(program, what, 0, NULL, &size) || size <= 1)
		return NULL;
	char *text = calloc(size + 1, 1);
	if (text)
		next.clGetProgramInfo(program, what, size, text, NULL);
	return text;
}

// A program has no name, so it goes by its kernels.
static uint32_t name_by_kernels(cl_program program)
{
	char *kernels = program_text(program, CL_PROGRAM_KERNEL_NAMES);
	if (!kernels)
		return 0;
	for (char *separator = kernels; (separator = strchr(separator, ';'));)
		*separator = ' ';
	char *cut = strlen(kernels) > LONGEST_NAME ? memrchr(kernels, ' ', LONGEST_NAME - 3) : NULL;
	if (cut)
		memcpy(cut, " ...", sizeof(" ..."));
	uint32_t id = name_id(kernels);
	free(kernels);
	return id;
}

// What to report must be learnt before the call: a callback may release the program at any time after.
static void begin_build(struct call *call, uint32_t function, cl_program program, const char *options)
{
	KEEP_ERRNO;
	char *source = program ? program_text(program, CL_PROGRAM_SOURCE) : NULL;
	uint64_t identity = source ? hash_memory(0, source, strlen(source)) : 0;
	free(source);
	if (identity && options)
		identity = hash_memory(identity, options, strlen(options));
	call_begin(call, COMMAND_BUILD, function, NULL);
	call->command.program = identity;
}

// `built` is the program if it is known to be executable now, else NULL.
static void report_build(struct call *call, enum build_stage stage, uint32_t device, cl_program built,
			 const char *otherwise)
{
	KEEP_ERRNO;
	call->command.detail = stage;
	call->command.device = device;
	call->command.name = (built ? name_by_kernels(built) : 0) ?: name_id(otherwise);
	call_report(call);
}

static uint32_t target_device(cl_program program, cl_uint count, const cl_device_id *devices)
{
	if (count && devices)
		return count == 1 ? device_id(devices[0]) : 0;
	cl_context context = NULL;
	next.clGetProgramInfo(program, CL_PROGRAM_CONTEXT, sizeof(cl_context), &context, NULL);
	return context ? context_device_id(context) : 0;
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
		    build_callback *callback, void *data)
{
	struct call call;
	begin_build(&call, LITERAL_ID("clBuildProgram"), program, options);
	cl_int status = next.clBuildProgram(program, count, devices, options, callback, data);
	if (call_end(&call, status) || status == CL_BUILD_PROGRAM_FAILURE)
		report_build(&call, STAGE_BUILD, callback ? 0 : target_device(program, count, devices),
			     status || callback ? NULL : program, status ? "(failed)" : "(program)");
	return status;
}

static cl_int compile(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
		      cl_uint header_count, const cl_program *headers, const char **header_names,
		      build_callback *callback, void *data)
{
	struct call call;
	begin_build(&call, LITERAL_ID("clCompileProgram"), header_count ? NULL : program, options);
	cl_int status = next.clCompileProgram(program, count, devices, options, header_count, headers,
					      header_names, callback, data);
	if (call_end(&call, status) || status == CL_COMPILE_PROGRAM_FAILURE)
		report_build(&call, STAGE_COMPILE, callback ? 0 : target_device(program, count, devices),
			     NULL, status ? "(failed)" : "(object)");
	return status;
}

static cl_program link_objects(cl_context context, cl_uint count, const cl_device_id *devices,
			       const char *options, cl_uint input_count, const cl_program *inputs,
			       build_callback *callback, void *data, cl_int *status_out)
{
	struct call call;
	cl_int own_status = CL_SUCCESS, *status = status_out ? status_out : &own_status;
	begin_build(&call, LITERAL_ID("clLinkProgram"), NULL, NULL);
	cl_program program = next.clLinkProgram(context, count, devices, options, input_count, inputs,
						callback, data, status);
	bool executable = !callback && !(options && strstr(options, "-create-library"));
	if (call_end(&call, *status))
		report_build(&call, STAGE_LINK, context_device_id(context), executable ? program : NULL,
			     "(program)");
	return program;
}

void hook_programs(cl_icd_dispatch *table)
{
	table->clBuildProgram = build;
	table->clCompileProgram = compile;
	table->clLinkProgram = link_objects;
}
