#include "target/opencl/layer.h"

#include <string.h>
#include <sys/param.h>

cl_icd_dispatch next;

EXPORTED cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
			       size_t *param_value_size_ret)
{
	static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
	if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof(version)))
		return CL_INVALID_VALUE;
	if (param_value)
		memcpy(param_value, &version, sizeof(version));
	if (param_value_size_ret)
		*param_value_size_ret = sizeof(version);
	return CL_SUCCESS;
}

bool layer_start(const cl_icd_dispatch *below, size_t entries, cl_icd_dispatch *hooks)
{
	static atomic_bool initialised;
	// A second loader in the process, or a second mention in OPENCL_LAYERS, would send the hooks in a
	// circle.
	if (atomic_exchange(&initialised, true)) {
		channel_notice(
			"the program has two OpenCL loaders; only calls through the first were recorded");
		return false;
	}
	if (!channel_open(API_OPENCL))
		return false;
	channel_send_bare(RECORD_STARTED);
	memcpy(&next, below, MIN(entries, DISPATCH_ENTRIES) * sizeof(void *));
	*hooks = next;
	hook_queues(hooks);
	hook_kernels(hooks);
	hook_transfers(hooks);
	hook_memory(hooks);
	hook_programs(hooks);
	hook_waits(hooks);
	hook_extensions(hooks);
	return true;
}

EXPORTED cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
			    cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
	static cl_icd_dispatch hooks;
	if (!layer_start(target_dispatch, num_entries, &hooks))
		return CL_INVALID_OPERATION;
	*num_entries_ret = MIN(num_entries, DISPATCH_ENTRIES);
	*layer_dispatch_ret = &hooks;
	return CL_SUCCESS;
}
