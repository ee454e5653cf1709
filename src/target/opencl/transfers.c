// Reads, writes, copies, fills and maps.
#include "target/device/contents.h"
#include "target/device/table.h"
#include "target/opencl/calls.h"
#include "target/opencl/memory.h"
#include "target/opencl/pending.h"

#define EVENTS cl_uint waits, const cl_event *wait_list, cl_event *event

struct transfer {
	enum direction direction;
	uint64_t bytes;
	cl_mem memory;       // the device's side: for a copy, its destination
	const void *address; // instead of `memory`, in shared virtual memory
	size_t offset;
	const void *host;            // if the host's side is contiguous; read only if the transfer is over
	struct fingerprint contents; // if they were read beforehand
	bool blocking, mapping;
};

static struct table written_maps; // sizes, by the address that the program writes to until it unmaps

static void report(struct call *call, cl_command_queue queue, struct transfer transfer)
{
	KEEP_ERRNO;
	struct command_record *command = &call->command;
	command->detail = transfer.direction;
	command->flags = (transfer.blocking ? BLOCKING : 0) | (transfer.mapping ? MAPPING : 0);
	command->memory.bytes = transfer.bytes;
	command->memory.buffer = (uintptr_t)transfer.address;
	if (transfer.memory)
		memory_locate(command, transfer.memory, transfer.offset);
	command->memory.contents = transfer.contents;
	if (transfer.host && transfer.blocking)
		command->memory.contents =
			contents_fingerprint(transfer.direction, transfer.host, transfer.bytes);
	call_report_enqueued(call, queue);
}

#define UNPACK(...) __VA_ARGS__

// A hook's body: passes the arguments on, and if that succeeds reports the `struct transfer` described.
#define TRANSFER(function, arguments, ...)                                                                   \
	struct call call;                                                                                    \
	CALL_BEGIN(&call, COMMAND_TRANSFER, function, event);                                                \
	cl_int status = next.function(queue, UNPACK arguments, waits, wait_list, call.event);                \
	if (call_end(&call, status))                                                                         \
		report(&call, queue, (struct transfer){ __VA_ARGS__ });                                      \
	return status

static uint64_t volume(const size_t *region)
{
	return region[0] * region[1] * region[2];
}

static uint64_t image_bytes(cl_mem image, const size_t *region)
{
	size_t pixel = 0;
	next.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof(pixel), &pixel, NULL);
	return pixel * volume(region);
}

// Stands in for an offset, so that transfers of different parts are told apart.
static size_t corner(const size_t *origin)
{
	return hash_memory(0, origin, 3 * sizeof(*origin));
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
			  void *host, EVENTS)
{
	TRANSFER(clEnqueueReadBuffer, (buffer, blocking, offset, size, host), FROM_DEVICE, size, buffer,
		 .offset = offset, .host = host, .blocking = blocking);
}

// Once a write is queued, a callback may free its bytes at any moment, so they are read before. That is
// safe if the driver would accept the write, and true if nothing is still to fill them.
static struct fingerprint read_before_write(cl_mem buffer, size_t offset, size_t size, const void *host,
					    cl_uint waits)
{
	size_t room = 0;
	if (buffer)
		next.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(room), &room, NULL);
	if (pending_fills_host_memory())
		pending_harvest();
	bool readable =
		host && offset < room && size <= room - offset && !waits && !pending_fills_host_memory();
	return readable ? contents_fingerprint(TO_DEVICE, host, size) : (struct fingerprint){ 0 };
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
			   size_t size, const void *host, EVENTS)
{
	struct fingerprint contents = { 0 };
	if (!blocking)
		contents = read_before_write(buffer, offset, size, host, waits);
	TRANSFER(clEnqueueWriteBuffer, (buffer, blocking, offset, size, host), TO_DEVICE, size, buffer,
		 .offset = offset, .host = host, .contents = contents, .blocking = blocking);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
			  size_t to_offset, size_t size, EVENTS)
{
	TRANSFER(clEnqueueCopyBuffer, (from, to, from_offset, to_offset, size), ON_DEVICE, size, to);
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
			  size_t offset, size_t size, EVENTS)
{
	TRANSFER(clEnqueueFillBuffer, (buffer, pattern, pattern_size, offset, size), ON_DEVICE, size, buffer);
}

static cl_int read_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t *origin,
			     const size_t *host_origin, const size_t *region, size_t row, size_t slice,
			     size_t host_row, size_t host_slice, void *host, EVENTS)
{
	TRANSFER(clEnqueueReadBufferRect,
		 (buffer, blocking, origin, host_origin, region, row, slice, host_row, host_slice, host),
		 FROM_DEVICE, volume(region), buffer, .offset = corner(origin), .blocking = blocking);
}

static cl_int write_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t *origin,
			      const size_t *host_origin, const size_t *region, size_t row, size_t slice,
			      size_t host_row, size_t host_slice, const void *host, EVENTS)
{
	TRANSFER(clEnqueueWriteBufferRect,
		 (buffer, blocking, origin, host_origin, region, row, slice, host_row, host_slice, host),
		 TO_DEVICE, volume(region), buffer, .offset = corner(origin), .blocking = blocking);
}

static cl_int copy_rectangle(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
			     const size_t *to_origin, const size_t *region, size_t from_row,
			     size_t from_slice, size_t to_row, size_t to_slice, EVENTS)
{
	TRANSFER(clEnqueueCopyBufferRect,
		 (from, to, from_origin, to_origin, region, from_row, from_slice, to_row, to_slice),
		 ON_DEVICE, volume(region), to);
}

static cl_int read_image(cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t *origin,
			 const size_t *region, size_t row, size_t slice, void *host, EVENTS)
{
	TRANSFER(clEnqueueReadImage, (image, blocking, origin, region, row, slice, host), FROM_DEVICE,
		 image_bytes(image, region), image, .offset = corner(origin),
		 .host = row || slice ? NULL : host, .blocking = blocking);
}

static cl_int write_image(cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t *origin,
			  const size_t *region, size_t row, size_t slice, const void *host, EVENTS)
{
	TRANSFER(clEnqueueWriteImage, (image, blocking, origin, region, row, slice, host), TO_DEVICE,
		 image_bytes(image, region), image, .offset = corner(origin),
		 .host = row || slice ? NULL : host, .blocking = blocking);
}

static cl_int copy_image(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
			 const size_t *to_origin, const size_t *region, EVENTS)
{
	TRANSFER(clEnqueueCopyImage, (from, to, from_origin, to_origin, region), ON_DEVICE,
		 image_bytes(to, region), to);
}

static cl_int copy_image_to_buffer(cl_command_queue queue, cl_mem image, cl_mem buffer, const size_t *origin,
				   const size_t *region, size_t offset, EVENTS)
{
	TRANSFER(clEnqueueCopyImageToBuffer, (image, buffer, origin, region, offset), ON_DEVICE,
		 image_bytes(image, region), buffer);
}

static cl_int copy_buffer_to_image(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
				   const size_t *origin, const size_t *region, EVENTS)
{
	TRANSFER(clEnqueueCopyBufferToImage, (buffer, image, offset, origin, region), ON_DEVICE,
		 image_bytes(image, region), image);
}

static cl_int fill_image(cl_command_queue queue, cl_mem image, const void *colour, const size_t *origin,
			 const size_t *region, EVENTS)
{
	TRANSFER(clEnqueueFillImage, (image, colour, origin, region), ON_DEVICE, image_bytes(image, region),
		 image);
}

// Mapping brings the contents to the host, unless the program means to replace them all.
static void report_map(struct call *call, cl_command_queue queue, const void *mapped, cl_map_flags flags,
		       struct transfer transfer)
{
	KEEP_ERRNO;
	if (flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION))
		table_set(&written_maps, (uintptr_t)mapped, transfer.bytes);
	transfer.mapping = true;
	if (!(flags & CL_MAP_WRITE_INVALIDATE_REGION))
		report(call, queue, transfer);
	else if (call->own_event)
		next.clReleaseEvent(call->own_event);
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
			size_t offset, size_t size, EVENTS, cl_int *status)
{
	struct call call;
	CALL_BEGIN(&call, COMMAND_TRANSFER, clEnqueueMapBuffer, event);
	void *mapped = next.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, waits, wait_list,
					       call.event, status);
	if (call_end(&call, !mapped))
		report_map(&call, queue, mapped, flags,
			   (struct transfer){ FROM_DEVICE, size, buffer, .offset = offset,
					      .blocking = blocking });
	return mapped;
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
		       const size_t *origin, const size_t *region, size_t *row, size_t *slice, EVENTS,
		       cl_int *status)
{
	struct call call;
	CALL_BEGIN(&call, COMMAND_TRANSFER, clEnqueueMapImage, event);
	void *mapped = next.clEnqueueMapImage(queue, image, blocking, flags, origin, region, row, slice,
					      waits, wait_list, call.event, status);
	if (call_end(&call, !mapped))
		report_map(&call, queue, mapped, flags,
			   (struct transfer){ FROM_DEVICE, image_bytes(image, region), image,
					      .blocking = blocking });
	return mapped;
}

static cl_int map_shared(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *address,
			 size_t size, EVENTS)
{
	struct call call;
	CALL_BEGIN(&call, COMMAND_TRANSFER, clEnqueueSVMMap, event);
	cl_int status =
		next.clEnqueueSVMMap(queue, blocking, flags, address, size, waits, wait_list, call.event);
	if (call_end(&call, status))
		report_map(&call, queue, address, flags,
			   (struct transfer){ FROM_DEVICE, size, .address = address, .blocking = blocking });
	return status;
}

// How many bytes unmapping this address takes back to the device.
static uint64_t take_written_bytes(const void *mapped)
{
	uint64_t bytes = table_get(&written_maps, (uintptr_t)mapped);
	if (bytes)
		table_set(&written_maps, (uintptr_t)mapped, 0);
	return bytes;
}

static cl_int unmap(cl_command_queue queue, cl_mem memory, void *mapped, EVENTS)
{
	uint64_t bytes = take_written_bytes(mapped);
	if (!bytes)
		return next.clEnqueueUnmapMemObject(queue, memory, mapped, waits, wait_list, event);
	TRANSFER(clEnqueueUnmapMemObject, (memory, mapped), TO_DEVICE, bytes, memory, .mapping = true);
}

static cl_int unmap_shared(cl_command_queue queue, void *address, EVENTS)
{
	uint64_t bytes = take_written_bytes(address);
	if (!bytes)
		return next.clEnqueueSVMUnmap(queue, address, waits, wait_list, event);
	TRANSFER(clEnqueueSVMUnmap, (address), TO_DEVICE, bytes, .address = address, .mapping = true);
}

static cl_int copy_shared(cl_command_queue queue, cl_bool blocking, void *to, const void *from, size_t size,
			  EVENTS)
{
	bool from_shared = memory_is_shared(from), to_shared = memory_is_shared(to);
	enum direction direction = from_shared == to_shared ? ON_DEVICE : to_shared ? TO_DEVICE : FROM_DEVICE;
	const void *host = direction == TO_DEVICE ? from : direction == FROM_DEVICE ? to : NULL;
	TRANSFER(clEnqueueSVMMemcpy, (blocking, to, from, size), direction, size,
		 .address = direction == FROM_DEVICE ? from : to, .host = host, .blocking = blocking);
}

static cl_int fill_shared(cl_command_queue queue, void *address, const void *pattern, size_t pattern_size,
			  size_t size, EVENTS)
{
	TRANSFER(clEnqueueSVMMemFill, (address, pattern, pattern_size, size), ON_DEVICE, size,
		 .address = address);
}

void hook_transfers(cl_icd_dispatch *table)
{
	table->clEnqueueReadBuffer = read_buffer;
	table->clEnqueueWriteBuffer = write_buffer;
	table->clEnqueueCopyBuffer = copy_buffer;
	table->clEnqueueFillBuffer = fill_buffer;
	table->clEnqueueReadBufferRect = read_rectangle;
	table->clEnqueueWriteBufferRect = write_rectangle;
	table->clEnqueueCopyBufferRect = copy_rectangle;
	table->clEnqueueReadImage = read_image;
	table->clEnqueueWriteImage = write_image;
	table->clEnqueueCopyImage = copy_image;
	table->clEnqueueCopyImageToBuffer = copy_image_to_buffer;
	table->clEnqueueCopyBufferToImage = copy_buffer_to_image;
	table->clEnqueueFillImage = fill_image;
	table->clEnqueueMapBuffer = map_buffer;
	table->clEnqueueMapImage = map_image;
	table->clEnqueueSVMMap = map_shared;
	table->clEnqueueUnmapMemObject = unmap;
	table->clEnqueueSVMUnmap = unmap_shared;
	table->clEnqueueSVMMemcpy = copy_shared;
	table->clEnqueueSVMMemFill = fill_shared;
}
