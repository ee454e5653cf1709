#include "target/cuda/calls.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "target/cuda/activity.h"
#include "target/cuda/pending.h"
#include "target/device/contents.h"
#include "target/device/names.h"
#include "target/device/stacks.h"
#include "target/device/table.h"

enum { MOST_CALLBACK_IDS = 2048, FOR_DEVICE_LAUNCH = 4 };

// What a function's arguments begin with, where that is of use.
enum arguments {
	OPAQUE,
	SYMBOL,
	COPY,
	COPY_IN,
	COPY_OUT,
	COPY_WITH_KIND,
	IMAGE,
	LINK_STEP,
	MANAGED,
	GRAPH_FLAGS,
	GRAPH_PARAMETERS
};

// The first match counts.
static const struct function_class {
	const char *pattern;
	enum command_kind kind;
	enum arguments arguments;
	unsigned flags;
} classes[] = {
	{ "cu*GraphLaunch*", COMMAND_KERNEL, OPAQUE, REPLAYED },
	{ "*cu*Launch*Kernel*MultiDevice*", COMMAND_KERNEL },
	{ "*cu*Launch*Kernel*", COMMAND_KERNEL, SYMBOL },
	{ "cuMemcpyHtoDAsync_v2*", COMMAND_TRANSFER, COPY_IN },
	{ "cuMemcpyDtoHAsync_v2*", COMMAND_TRANSFER, COPY_OUT },
	{ "cuMemcpyHtoD_v2*", COMMAND_TRANSFER, COPY_IN, BLOCKING },
	{ "cuMemcpyDtoH_v2*", COMMAND_TRANSFER, COPY_OUT, BLOCKING },
	{ "cuMemcpyAsync*", COMMAND_TRANSFER, COPY },
	{ "cuMemcpy", COMMAND_TRANSFER, COPY, BLOCKING },
	{ "cuMemcpy_ptds", COMMAND_TRANSFER, COPY, BLOCKING },
	{ "cuMemcpyDtoD*", COMMAND_TRANSFER, COPY },
	{ "cudaMemcpyAsync_*", COMMAND_TRANSFER, COPY_WITH_KIND },
	{ "cudaMemcpy_*", COMMAND_TRANSFER, COPY_WITH_KIND, BLOCKING },
	{ "cu*Memcpy*Async*", COMMAND_TRANSFER },
	{ "cuMemcpy*", COMMAND_TRANSFER, OPAQUE, BLOCKING },
	{ "cudaMemcpy*", COMMAND_TRANSFER, OPAQUE, BLOCKING },
	{ "cuMemset*", COMMAND_TRANSFER },
	{ "cudaMemset*", COMMAND_TRANSFER },
	{ "cu*Synchronize*", COMMAND_WAIT },
	{ "cuModuleLoadData*", COMMAND_BUILD, IMAGE },
	{ "cuModuleLoad*", COMMAND_BUILD },
	{ "cu*LibraryLoadData*", COMMAND_BUILD, IMAGE },
	{ "cu*LibraryLoad*", COMMAND_BUILD },
	{ "cuLinkAdd*", COMMAND_BUILD, LINK_STEP },
	{ "cuLinkComplete", COMMAND_BUILD, LINK_STEP },
	{ "cu*[aA]llocManaged*", COMMAND_ALLOCATION, MANAGED },
	{ "cuMemAlloc*", COMMAND_ALLOCATION },
	{ "cudaMalloc*", COMMAND_ALLOCATION },
	{ "cuMemFree*", COMMAND_FREE },
	{ "cudaFree*", COMMAND_FREE },
	{ "cu*GraphInstantiateWithFlags*", COMMAND_KINDS, GRAPH_FLAGS },
	{ "cudaGraphInstantiate_v12*", COMMAND_KINDS, GRAPH_FLAGS },
	{ "cu*GraphInstantiateWithParams*", COMMAND_KINDS, GRAPH_PARAMETERS },
};

// The parameter blocks of the plain copies in both APIs begin like this; only the runtime's have a kind.
struct copy_parameters {
	const void *to, *from;
	size_t bytes;
	enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2 } kind;
};

struct load_parameters {
	void *module;
	const char *image;
};

struct graph_parameters {
	void *executable, *graph;
	union {
		uint64_t flags;
		const uint64_t *parameters; // which begin with the flags
	};
};

static struct function {
	const struct function_class *class;
	_Atomic uint32_t name;
} functions[2][MOST_CALLBACK_IDS]; // the driver's, then the runtime's

static atomic_bool downloads_outstanding;

// The runtime calls the driver, and only the outer call is the program's.
static _Thread_local struct {
	unsigned depth;
	uint32_t inner_correlation;
	struct host_call call;
} current;

// With unified addresses, a copy "from the host" may be given device memory, which faults if it is touched.
static struct fingerprint fingerprint(enum direction direction, const char *host, size_t size)
{
	char ends[2];
	struct iovec here = { ends, sizeof(ends) },
		     there[] = { { (void *)host, 1 }, { (void *)(host + size - 1), 1 } };
	bool readable = size && process_vm_readv(getpid(), &here, 1, there, 2, 0) == sizeof(ends);
	return readable ? contents_fingerprint(direction, host, size) : (struct fingerprint){ 0 };
}

// ON_DEVICE if the arguments do not tell.
static enum direction copy_direction(enum arguments arguments, const struct copy_parameters *copy)
{
	if (arguments == COPY_IN || (arguments == COPY_WITH_KIND && copy->kind == HOST_TO_DEVICE))
		return TO_DEVICE;
	if (arguments == COPY_OUT || (arguments == COPY_WITH_KIND && copy->kind == DEVICE_TO_HOST))
		return FROM_DEVICE;
	return ON_DEVICE;
}

static bool is_plain_copy(const struct function_class *class)
{
	return class->arguments >= COPY && class->arguments <= COPY_WITH_KIND;
}

static void read_copy(struct host_call *call, const struct function_class *class,
		      const struct copy_parameters *copy)
{
	enum direction direction = copy_direction(class->arguments, copy);
	bool blocking = class->flags & BLOCKING;
	call->to = (uintptr_t)copy->to;
	call->from = (uintptr_t)copy->from;
	if (direction == FROM_DEVICE && blocking)
		call->command.memory.contents = fingerprint(direction, copy->to, copy->bytes);
	else if (direction == TO_DEVICE && (blocking || !downloads_outstanding))
		call->command.memory.contents = fingerprint(direction, copy->from, copy->bytes);
	else if (direction != TO_DEVICE && !blocking)
		downloads_outstanding = true;
}

// Only PTX is compiled, and only it can be hashed: as text, it shows where it ends.
static void describe_load(struct command_record *command, const struct function_class *class,
			  const struct load_parameters *load)
{
	const char *image = class->arguments == IMAGE ? load->image : NULL;
	bool is_ptx = image && image[0] && strchr("/. \t\r\n", image[0]);
	const char *entry = is_ptx ? strstr(image, ".entry ") : NULL;
	char name[256] = "(module)";
	if (entry) {
		entry += strlen(".entry ");
		size_t length = strcspn(entry, "( \r\n");
		*(char *)mempcpy(name, entry, length < sizeof(name) ? length : sizeof(name) - 1) = '\0';
		command->program = hash_memory(0, image, strlen(image));
	}
	command->name = name_id(name);
	command->detail = class->arguments == LINK_STEP ? STAGE_LINK : STAGE_LOAD;
}

static void enter(struct function *function, const CUpti_CallbackData *details)
{
	const struct function_class *class = function->class;
	struct command_record *command = &current.call.command;
	uint64_t began = now_ns();
	current.inner_correlation = 0;
	current.call = (struct host_call){
		.command = { .kind = class->kind, .flags = class->flags, .tid = thread_id() }
	};
	command->call = remembered_name_id(&function->name, details->functionName);
	if (class->arguments == SYMBOL && details->symbolName)
		command->name = name_id(details->symbolName);
	if (class->kind != COMMAND_FREE)
		stack_sample(command, began);
	command->called = now_ns();
	if (!command->stack) // which has charged for itself
		channel_charge(command->called - began);
	// The work's record may come before the call returns.
	pending_keep(details->correlationId, &current.call);
}

static void leave(const struct function_class *class, const CUpti_CallbackData *details)
{
	struct command_record *command = &current.call.command;
	command->returned = now_ns();
	if (details->functionReturnValue && *(const int *)details->functionReturnValue)
		return;
	if (is_plain_copy(class))
		read_copy(&current.call, class, details->functionParams);
	if (class->kind == COMMAND_BUILD)
		describe_load(command, class, details->functionParams);
	if (class->kind == COMMAND_WAIT)
		downloads_outstanding = false;
	if (class->kind == COMMAND_WAIT || class->kind == COMMAND_BUILD) {
		command->start = command->called;
		command->end = command->returned;
		channel_send_command(command);
	}
	pending_keep(details->correlationId, &current.call);
	if (current.inner_correlation && current.inner_correlation != details->correlationId)
		pending_keep(current.inner_correlation, &current.call);
}

static void foresee(enum arguments arguments, const struct graph_parameters *graph)
{
	if (arguments == MANAGED)
		activity_expect_migrations();
	if ((arguments == GRAPH_FLAGS && graph->flags & FOR_DEVICE_LAUNCH) ||
	    (arguments == GRAPH_PARAMETERS && graph->parameters && *graph->parameters & FOR_DEVICE_LAUNCH))
		activity_expect_device_graphs();
}

void calls_observe(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *details)
{
	KEEP_ERRNO;
	const CUpti_CallbackData *call = details;
	bool of_runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
	if ((!of_runtime && domain != CUPTI_CB_DOMAIN_DRIVER_API) || id >= MOST_CALLBACK_IDS)
		return;
	struct function *function = &functions[of_runtime][id];
	if (!function->class)
		return;
	foresee(function->class->arguments, call->functionParams);
	if (function->class->kind == COMMAND_KINDS)
		return;
	// Tracing starts inside the program's first call, so that one is seen to leave but not to enter.
	if (call->callbackSite == CUPTI_API_EXIT) {
		if (current.depth && !--current.depth)
			leave(function->class, call);
	} else if (!current.depth++) {
		enter(function, call);
	} else if (function->class->kind == current.call.command.kind) {
		current.inner_correlation = call->correlationId;
	}
}

static const struct function_class *classify(const char *name)
{
	for (const struct function_class *class = classes; class < classes + COUNT_OF(classes); class ++)
		if (!fnmatch(class->pattern, name, 0))
			return class;
	return NULL;
}

// By name, so that functions newer than the headers are followed too.
void calls_enable(CUpti_SubscriberHandle subscriber)
{
	static const CUpti_CallbackDomain domains[] = { CUPTI_CB_DOMAIN_DRIVER_API,
							CUPTI_CB_DOMAIN_RUNTIME_API };
	for (size_t i = 0; i < COUNT_OF(domains); i++) {
		for (CUpti_CallbackId id = 1; id < MOST_CALLBACK_IDS; id++) {
			const char *name = NULL;
			if (!cupti.GetCallbackName(domains[i], id, &name) && name)
				functions[i][id].class = classify(name);
			if (functions[i][id].class)
				cupti.EnableCallback(1, subscriber, domains[i], id);
		}
	}
}
