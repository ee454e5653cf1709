// queues.h: the program's command queues and their devices.
#pragma once

#include "target/opencl/layer.h"

// Never freed: the driver reuses handles, and a new queue takes over the entry of its handle.
struct queue {
	uint32_t id, device;
	bool out_of_order;
	bool hides_profiling; // the program did not ask for it
	// The list that the program created it with, if profiling is hidden.
	cl_queue_properties properties[16];
	size_t properties_size;

	// Private to pending.c.
	struct pending *pending;
	size_t first, count, capacity; // `first` counts those that have left
	size_t drained;                // and this those that a clFinish has waited for
	bool harvesting, listed;
	struct queue *next_listed;
};

// NULL if the handle is not known to be a queue.
struct queue *find_queue(cl_command_queue handle);
// NULL if there is no memory. The handle must be valid.
struct queue *queue_of(cl_command_queue handle);
uint32_t device_id(cl_device_id handle);
// The id of the context's device, or 0 if it has several.
uint32_t context_device_id(cl_context context);
