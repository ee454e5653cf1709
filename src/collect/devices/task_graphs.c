#include "collect/devices/task_graphs.h"

#include <math.h>
#include <string.h>

enum { MOST_THREADS = 1024, MOST_BUILDS = 4096, MOST_INPUTS = 32, ARGUMENTS_SIZE = 24 };

struct copies {
	int64_t count, bytes;
	double seconds, dispatch_s;
};

// Its figures are those since it was last written.
struct graph {
	int64_t id;
	const char *name;
	int64_t executions;
	double total_s;
	struct copies in, out;
};

struct task {
	int64_t id;
	struct graph *graph;
	int64_t argument_bytes; // likewise
	uint64_t execution;     // the last that launched it
};

struct host_thread {
	struct graph *graph; // that it ran last
	struct execution execution;
	uint64_t serial;
	bool has_waited; // since its last launch

	// Since then too.
	struct copies uploads;
	double first_upload;
	uint64_t inputs[MOST_INPUTS], last_bytes, last_buffer;
	size_t input_count;
};

static void add_copies(struct copies *sum, struct copies more)
{
	sum->count += more.count;
	sum->bytes = (int64_t)((uint64_t)sum->bytes + (uint64_t)more.bytes);
	sum->seconds += more.seconds;
	sum->dispatch_s += more.dispatch_s;
}

static struct copies copy_of(const struct operation *transfer)
{
	return (struct copies){ 1, (int64_t)transfer->bytes, fmax(transfer->end - transfer->start, 0),
				fmax(transfer->dispatch_s, 0) };
}

static struct graph *need_graph(struct task_graphs *graphs, const char *task)
{
	const struct session *session = graphs->ledger->session;
	scoped(mem) char *prefix = estrndup(task, (strrchr(task, '.') ?: strchr(task, '\0')) - task);
	const char *name = ledger_text(graphs->ledger, prefix);
	struct map_entry *entry = map_insert(&graphs->graphs, (uintptr_t)name);
	if (!entry->pointer) {
		struct graph *graph = entry->pointer = ecalloc(1, sizeof(*graph));
		graph->name = name;
		graph->id = profile_write(session->profile,
					  "INSERT INTO task_graph (run, name) VALUES (?, ?) "
					  "ON CONFLICT DO UPDATE SET name = name RETURNING id",
					  session->run, name);
	}
	return entry->pointer;
}

static struct task *need_task(struct task_graphs *graphs, const struct work *work)
{
	struct task *task = map_pointer(&graphs->tasks, (uintptr_t)work);
	if (task)
		return task;
	task = map_insert(&graphs->tasks, (uintptr_t)work)->pointer = ecalloc(1, sizeof(*task));
	task->graph = need_graph(graphs, work->task);
	task->id = profile_write(
		graphs->ledger->session->profile,
		"INSERT INTO task (graph, name, device, backend, kernel) "
		"VALUES (?, ?, coalesce((SELECT name FROM device WHERE id = ?), ''), 'OPENCL', ?) "
		"ON CONFLICT DO UPDATE SET name = name RETURNING id",
		task->graph->id, work->task, work->device ? work->device->id : 0, work->name);
	return task;
}

// Tasks are compiled in the order of their first launches, and many can have one method.
static void claim_build(struct task_graphs *graphs, const struct task *task, const char *kernel)
{
	vec_each (build, &graphs->builds)
		if (build->name == kernel) {
			profile_write(graphs->ledger->session->profile,
				      "INSERT INTO task_build VALUES (?, ?, 'driver', 1, ?)", task->graph->id,
				      task->id, build->end - build->start);
			build->name = NULL;
			return;
		}
}

static struct execution end_execution(struct host_thread *thread)
{
	struct execution ended = thread->execution;
	if (ended.graph)
		thread->graph->total_s += fmax(ended.end - ended.start, 0);
	thread->execution.graph = NULL;
	return ended;
}

// TornadoVM's own profiler counts the launch's arguments for the task, and their time for the graph.
static void claim_uploads(const struct buffers *buffers, struct host_thread *thread, struct task *task,
			  const char *name)
{
	struct buffer *arguments = buffers_find(buffers, thread->last_buffer);
	if (thread->uploads.count && thread->last_bytes == ARGUMENTS_SIZE) {
		add_copies(&thread->uploads, (struct copies){ -1, -ARGUMENTS_SIZE });
		task->argument_bytes += ARGUMENTS_SIZE;
		if (arguments) {
			buffer_explain(buffers, arguments, "TornadoVM's own");
			arguments->is_runtimes = true;
		}
	}
	for (size_t i = 0; i < thread->input_count; i++) {
		struct buffer *input = buffers_find(buffers, thread->inputs[i]);
		if (input && !input->is_explained) {
			scoped(mem) char *use = eformat("an input of %s", name);
			buffer_explain(buffers, input, use);
		}
	}
	add_copies(&task->graph->in, thread->uploads);
	thread->uploads = (struct copies){ 0 };
	thread->input_count = 0;
}

static struct execution launch(struct task_graphs *graphs, const struct buffers *buffers,
			       struct host_thread *thread, const struct operation *operation,
			       const struct work *work)
{
	struct task *task = need_task(graphs, work);
	if (operation->flags & FIRST_LAUNCH)
		claim_build(graphs, task, work->name);
	// A batch launches a task again within one execution, but without waiting.
	bool is_over =
		task->graph != thread->graph || (task->execution == thread->serial && thread->has_waited);
	struct execution ended = is_over ? end_execution(thread) : (struct execution){ 0 };
	if (!thread->execution.graph) {
		thread->graph = task->graph;
		thread->graph->executions++;
		thread->serial = ++graphs->executions;
		thread->execution = (struct execution){ task->graph->name,
							fmin(thread->first_upload, operation->called) };
	}
	claim_uploads(buffers, thread, task, work->task);
	task->execution = thread->serial;
	thread->execution.end = fmax(operation->returned, operation->end);
	thread->first_upload = NAN;
	thread->has_waited = false;
	return ended;
}

static void transfer(struct host_thread *thread, const struct operation *operation, uint64_t buffer)
{
	if (operation->direction == TO_DEVICE) {
		add_copies(&thread->uploads, copy_of(operation));
		thread->first_upload = fmin(thread->first_upload, operation->called);
		thread->last_bytes = operation->bytes;
		thread->last_buffer = buffer;
		if (thread->input_count < MOST_INPUTS)
			thread->inputs[thread->input_count++] = buffer;
	} else if (operation->direction == FROM_DEVICE && thread->graph) {
		add_copies(&thread->graph->out, copy_of(operation));
		thread->execution.end =
			fmax(thread->execution.end, fmax(operation->returned, operation->end));
	}
}

static struct execution wait_for_device(struct host_thread *thread, const struct operation *operation)
{
	thread->has_waited = true;
	if (strcmp(operation->name, "clFinish") != 0)
		return (struct execution){ 0 };
	thread->execution.end = fmax(thread->execution.end, operation->returned);
	thread->first_upload = NAN;
	return end_execution(thread);
}

static struct host_thread *find_thread(struct task_graphs *graphs, pid_t tid)
{
	struct host_thread *thread = map_pointer(&graphs->threads, tid);
	if (thread)
		return thread;
	if (graphs->threads.count >= MOST_THREADS)
		drop_map_and_values(&graphs->threads);
	thread = map_insert(&graphs->threads, tid)->pointer = ecalloc(1, sizeof(*thread));
	thread->first_upload = NAN;
	return thread;
}

struct execution task_graphs_observe(struct task_graphs *graphs, const struct buffers *buffers,
				     const struct command_record *command, const struct operation *operation,
				     const struct work *work)
{
	struct host_thread *thread = find_thread(graphs, (pid_t)command->tid);
	if (work->task)
		return launch(graphs, buffers, thread, operation, work);
	if (operation->kind == COMMAND_WAIT)
		return wait_for_device(thread, operation);
	if (operation->kind == COMMAND_TRANSFER)
		transfer(thread, operation, command->memory.buffer);
	if (operation->kind == COMMAND_BUILD && !isnan(operation->start) &&
	    graphs->builds.count < MOST_BUILDS)
		vec_push(&graphs->builds, *operation);
	return (struct execution){ 0 };
}

void task_graphs_write(struct task_graphs *graphs)
{
	struct profile *profile = graphs->ledger->session->profile;
	map_each (entry, &graphs->tasks) {
		struct task *task = entry->pointer;
		profile_write(profile,
			      "UPDATE task SET copy_in_bytes = coalesce(copy_in_bytes, 0) + ? WHERE id = ?",
			      task->argument_bytes, task->id);
		task->argument_bytes = 0;
	}
	map_each (entry, &graphs->graphs) {
		struct graph *graph = entry->pointer;
		profile_write(profile,
			      "UPDATE task_graph SET executions = coalesce(executions, 0) + ?, "
			      "total_s = coalesce(total_s, 0) + ?, copy_in_s = coalesce(copy_in_s, 0) + ?, "
			      "copy_out_s = coalesce(copy_out_s, 0) + ?, "
			      "transfer_dispatch_s = coalesce(transfer_dispatch_s, 0) + ?, "
			      "copy_in_bytes = coalesce(copy_in_bytes, 0) + ?, copy_out_bytes = "
			      "coalesce(copy_out_bytes, 0) + ?, "
			      "logged_copies_in = coalesce(logged_copies_in, 0) + ?, "
			      "logged_copies_out = coalesce(logged_copies_out, 0) + ? WHERE id = ?",
			      graph->executions, graph->total_s, graph->in.seconds, graph->out.seconds,
			      graph->in.dispatch_s + graph->out.dispatch_s, graph->in.bytes, graph->out.bytes,
			      graph->in.count, graph->out.count, graph->id);
		*graph = (struct graph){ graph->id, graph->name };
	}
}

void task_graphs_total(struct profile *profile)
{
	profile_write(
		profile,
		"UPDATE task SET launches = work.launches, kernel_s = work.kernel_s, min_s = work.min_s, "
		"max_s = work.max_s, energy_j = work.energy_j "
		"FROM (SELECT detail, device.name AS device, sum(count) AS launches, sum(total_s) AS "
		"kernel_s, "
		"   min(min_s) AS min_s, max(max_s) AS max_s, sum(energy_j) AS energy_j "
		"   FROM device_work JOIN device ON device.id = device WHERE kind = 'kernel' GROUP BY 1, 2) "
		"work "
		"WHERE work.detail = task.name AND work.device = task.device");
	profile_write(
		profile,
		"UPDATE task_graph SET kernel_s = work.kernel_s, kernel_dispatch_s = work.dispatch_s "
		"FROM (SELECT graph, sum(total_s) AS kernel_s, sum(dispatch_s) AS dispatch_s "
		"   FROM device_work JOIN (SELECT DISTINCT graph, name AS detail FROM task) USING (detail) "
		"   WHERE kind = 'kernel' GROUP BY graph) work "
		"WHERE work.graph = id");
}

void task_graphs_advise(const struct task_graphs *graphs, struct finding *finding)
{
	static const char *const remedies[][2] = {
		{ "repeated-upload",
		  "If neither the host nor a task changes it, give it to transferToDevice with "
		  "DataTransferMode.FIRST_EXECUTION." },
		{ "round-trip",
		  "If the host does not change it, copy it in with DataTransferMode.FIRST_EXECUTION, "
		  "and out with UNDER_DEMAND." },
		{ "fuse-kernels", "Make one task of these." },
		{ "idle-after-wait", "Each execute() waits for its graph, so give a graph more work, and "
				     "execute it less often." },
		{ "repeated-build",
		  "Each execution plan compiles its tasks, so keep one and execute it again." },
	};
	for (size_t i = 0; graphs->tasks.count && i < COUNT_OF(remedies); i++)
		if (!strcmp(finding->kind, remedies[i][0]))
			finding->remedy = remedies[i][1];
}

void drop_task_graphs(struct task_graphs *graphs)
{
	drop_map_and_values(&graphs->graphs);
	drop_map_and_values(&graphs->tasks);
	drop_map_and_values(&graphs->threads);
	vec_free(&graphs->builds);
}
