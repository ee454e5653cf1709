#include "collect/devices/account.h"

#include <inttypes.h>
#include <math.h>

#define LONGEST_RUN_S 1e8

enum { MOST_DEVICES = 256, MOST_QUEUES = 1 << 14 };

// A device as this process uses it.
struct used_device {
	struct device *device;
	const char *name;
	double busy_until;
};

struct used_queue {
	int64_t id;
	double busy_until;
};

// A command with its ids looked up.
struct entry {
	const struct command_record *command;
	struct operation operation;
	struct work *work;
	struct used_device *device;
	struct used_queue *queue;
	struct buffer *buffer;
	int64_t frame;
	uint32_t count;
};

void account_init(struct account *account, struct ledger *ledger, enum device_api api, pid_t pid)
{
	struct session *session = ledger->session;
	struct thread *main_thread = tasks_thread(&session->tasks, pid, pid, session_time(session));
	*account = (struct account){
		.ledger = ledger,
		.api = api,
		.pid = pid,
		.process = main_thread->process,
		.buffers = { ledger, main_thread->process->id },
		.graphs = { ledger },
		.advisor = advisor_create(),
		.last_thread = main_thread,
		.origin_ns = (uint64_t)(session->origin * 1e9),
	};
}

void drop_account(struct account *account)
{
	vec_free(&account->dictionary.names);
	vec_free(&account->dictionary.stacks);
	drop_buffers(&account->buffers);
	drop_task_graphs(&account->graphs);
	drop_advisor(&account->advisor);
	drop_map_and_values(&account->devices);
	drop_map_and_values(&account->queues);
}

const char *account_name(const struct account *account, uint64_t id)
{
	return id < account->dictionary.names.count ? account->dictionary.names.items[id] : NULL;
}

double account_time(const struct account *account, uint64_t ns)
{
	double time = 1e-9 * (double)(int64_t)(ns - account->origin_ns);
	return ns && fabs(time) < LONGEST_RUN_S ? time : NAN;
}

void account_add_device(struct account *account, const struct device_record *record)
{
	const char *name = account_name(account, record->name) ?: ledger_text(account->ledger, "(unnamed)");
	if (map_find(&account->devices, record->header.id) || account->devices.count >= MOST_DEVICES)
		return;
	unsigned twins = 0;
	map_each (other, &account->devices)
		twins += ((struct used_device *)other->pointer)->name == name;
	struct device *device = ledger_device(account->ledger, account->api, name, record, twins);
	if (!device)
		return;
	struct used_device *used = map_insert(&account->devices, record->header.id)->pointer =
		ecalloc(1, sizeof(*used));
	*used = (struct used_device){ device, name };
}

static struct used_queue *find_queue(struct account *account, const struct entry *entry)
{
	uint64_t key = (uint64_t)entry->command->device << 32 | entry->command->queue;
	struct used_queue *queue = map_pointer(&account->queues, key);
	if (queue)
		return queue;
	if (account->queues.count >= MOST_QUEUES)
		drop_map_and_values(&account->queues);
	scoped(mem) char *name =
		eformat("%s %" PRIu32, account->api == API_CUDA ? "stream" : "queue", entry->command->queue);
	queue = map_insert(&account->queues, key)->pointer = ecalloc(1, sizeof(*queue));
	queue->id = ledger_add_queue(account->ledger, entry->device->device, account->process->id, name);
	return queue;
}

static int64_t thread_row(struct account *account, pid_t tid, double time)
{
	if (tid <= 0)
		return 0;
	if (account->last_thread->tid != tid)
		account->last_thread =
			tasks_thread(&account->ledger->session->tasks, account->pid, tid, time);
	return account->last_thread->id;
}

static bool is_on_device(enum command_kind kind)
{
	return kind == COMMAND_KERNEL || kind == COMMAND_TRANSFER;
}

static void look_up(struct account *account, struct entry *entry)
{
	const struct command_record *command = entry->command;
	const char *call = account_name(account, command->call);
	const char *name = account_name(account, command->name) ?: call ?: ledger_text(account->ledger, "(other)");
	const char *task =
		command->kind == COMMAND_KERNEL ? account_name(account, command->kernel.task) : NULL;
	entry->device = map_pointer(&account->devices, command->device);
	entry->work = ledger_work(account->ledger, entry->device ? entry->device->device : NULL,
				  command->kind, command->detail, name, call, task);
	if (entry->device && is_on_device(command->kind))
		entry->queue = find_queue(account, entry);
	if (command->stack < account->dictionary.stacks.count)
		entry->frame = account->dictionary.stacks.items[command->stack];
	struct operation *operation = &entry->operation;
	*operation = (struct operation){
		.kind = command->kind,
		.flags = command->flags,
		.name = entry->work->name,
		.device = command->device,
		.queue = command->queue,
		.called = account_time(account, command->called),
		.returned = account_time(account, command->returned),
		.start = account_time(account, command->start),
		.end = account_time(account, command->end),
		.dispatch_s = NAN,
	};
	if (!(operation->start <= operation->end))
		operation->start = operation->end = NAN;
}

static void note_transfer(struct account *account, struct entry *entry)
{
	const struct command_record *command = entry->command;
	struct operation *operation = &entry->operation;
	operation->direction = command->detail;
	operation->bytes = command->memory.bytes;
	operation->contents = command->memory.contents;
	entry->count += command->memory.more_copies;
	struct buffer *buffer = entry->buffer = buffers_find(&account->buffers, command->memory.buffer);
	if (!buffer)
		return;
	operation->buffer = buffer->serial;
	operation->buffer_name = buffer->name;
	operation->offset = command->memory.offset + (command->memory.buffer - buffer->start);
	if (operation->direction != ON_DEVICE) {
		buffer->transfers[operation->direction] += entry->count;
		buffer->bytes[operation->direction] += operation->bytes;
	}
}

static void note_particulars(struct account *account, struct entry *entry)
{
	const struct command_record *command = entry->command;
	struct operation *operation = &entry->operation;
	if (command->kind == COMMAND_KERNEL) {
		const uint64_t *global = command->kernel.global;
		operation->work_items = global[0] * (global[1] ?: 1) * (global[2] ?: 1);
	} else if (command->kind == COMMAND_TRANSFER) {
		note_transfer(account, entry);
	} else if (command->kind == COMMAND_ALLOCATION) {
		operation->bytes = command->memory.bytes;
		entry->buffer = buffers_allocate(&account->buffers, command, operation->end);
	} else if (command->kind == COMMAND_BUILD) {
		operation->program = command->program;
	}
}

static double later(double a, double b)
{
	return a > b ? a : b;
}

static void occupy_device(struct entry *entry)
{
	struct operation *operation = &entry->operation;
	struct device *device = entry->device->device;
	double start = operation->start, end = operation->end;
	if (!isnan(operation->called))
		operation->dispatch_s = later(start - later(operation->called, entry->queue->busy_until), 0);
	entry->queue->busy_until = later(entry->queue->busy_until, end);
	device->busy_s += later(end - later(start, entry->device->busy_until), 0);
	entry->device->busy_until = later(entry->device->busy_until, end);
	device->total_s += end - start;
	device->first = device->first < start ? device->first : start;
	device->last = later(device->last, end);
	activity_add(&device->activity, operation->kind == COMMAND_KERNEL, start, end);
}

static void add_times(struct account *account, struct entry *entry)
{
	struct operation *operation = &entry->operation;
	meter_set meters = operation->kind == COMMAND_REGION ? ALL_METERS : 0;
	if (entry->queue) {
		occupy_device(entry);
		meters = entry->device->device->meters;
	}
	double joules = meters ? energy_between(account->ledger->session->energy, meters, operation->start,
						operation->end)
			       : NAN;
	entry->work->first = fmin(entry->work->first, operation->start);
	entry->work->last = fmax(entry->work->last, operation->end);
	work_time(entry->work, entry->count, operation->end - operation->start, operation->dispatch_s,
		  joules);
}

static void add_event(struct account *account, const struct entry *entry)
{
	const struct command_record *command = entry->command;
	const struct operation *operation = &entry->operation;
	struct device_event *event = event_timeline_add(ledger_lane(account->ledger, command->kind),
							operation->end - operation->start);
	if (!event)
		return;
	bool queued = is_on_device(command->kind);
	*event = (struct device_event){
		.called = queued ? operation->called : NAN,
		.returned = queued ? operation->returned : NAN,
		.start = operation->start,
		.end = operation->end,
		.amount = { operation->bytes },
		.level = event->level,
		.is_kernel = command->kind == COMMAND_KERNEL,
		.work = entry->work->id,
		.queue = entry->queue ? entry->queue->id : 0,
		.thread = thread_row(account, (pid_t)command->tid, fmin(operation->called, operation->start)),
		.frame = entry->frame,
		.buffer = entry->buffer ? entry->buffer->id : 0,
	};
	for (size_t i = 0; event->is_kernel && i < COUNT_OF(event->amount); i++) {
		event->amount[i] = command->kernel.global[i];
		event->local[i] = command->kernel.local[i];
	}
}

// It is a region on the timeline.
static void add_execution(struct account *account, uint32_t tid, struct execution execution)
{
	if (!execution.graph || !(execution.start <= execution.end))
		return;
	struct entry entry = {
		.command = &(struct command_record){ .kind = COMMAND_REGION, .tid = tid },
		.operation = { COMMAND_REGION, .called = NAN, .start = execution.start, .end = execution.end,
			       .dispatch_s = NAN },
		.work = ledger_work(account->ledger, NULL, COMMAND_REGION, 0, execution.graph, NULL, NULL),
		.count = 1,
	};
	work_count(entry.work, 1, 0, NAN);
	add_times(account, &entry);
	add_event(account, &entry);
}

struct work *account_enter(struct account *account, const struct command_record *command)
{
	if (command->kind == COMMAND_FREE) {
		buffers_free(&account->buffers, command->memory.buffer, account_time(account, command->end));
		return NULL;
	}
	struct entry entry = { .command = command, .count = 1 };
	const struct operation *operation = &entry.operation;
	look_up(account, &entry);
	note_particulars(account, &entry);
	work_count(entry.work, entry.count, operation->bytes, operation->returned - operation->called);
	if (!isnan(operation->start))
		add_times(account, &entry);
	if (entry.frame && command->weight)
		work_blame(entry.work, entry.frame, command->weight, operation->end - operation->start);
	add_event(account, &entry);
	if (account->api == API_OPENCL)
		add_execution(account, command->tid,
			      task_graphs_observe(&account->graphs, &account->buffers, command, operation,
						  entry.work));
	// Without times, a recorded kernel would pass for one from a log.
	if (!isnan(operation->start) && !(entry.buffer && entry.buffer->is_runtimes))
		advisor_observe(account->advisor, operation);
	return entry.work;
}

void account_advise(const struct account *account, findings_t *findings)
{
	size_t first = findings->count;
	advisor_conclude(account->advisor, findings);
	for (size_t i = first; i < findings->count; i++)
		task_graphs_advise(&account->graphs, &findings->items[i]);
}

void account_write(struct account *account)
{
	buffers_write(&account->buffers);
	task_graphs_write(&account->graphs);
}
