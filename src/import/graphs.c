#include "import/graphs.h"

#include <string.h>

static const char *const stage_names[STAGES] = { "bytecode", "graal", "codegen", "driver" };

struct graph *graphs_graph(struct graphs *graphs, const char *name)
{
	struct map_entry *entry = map_insert(&graphs->by_name, hash_text(name));
	if (!entry->pointer) {
		struct graph *graph = entry->pointer = ecalloc(1, sizeof(*graph));
		*graph = (struct graph){ .name = estrdup(name), .allocated_bytes = NAN };
		vec_push(&graphs->list, graph);
	}
	return entry->pointer;
}

struct task *graphs_task(struct graphs *graphs, struct graph *graph, const char *name, const char *device)
{
	uint64_t key[] = { (uintptr_t)graph, hash_text(name), hash_text(device) };
	struct map_entry *entry = map_insert(&graphs->tasks, hash_bytes(key, sizeof(key)));
	if (!entry->pointer) {
		struct task *task = entry->pointer = ecalloc(1, sizeof(*task));
		*task = (struct task){
			.name = estrdup(name), .device = estrdup(device), .min_ns = NAN, .max_ns = NAN
		};
		vec_push(&graph->tasks, task);
	}
	return entry->pointer;
}

static double seconds(struct tally nanoseconds)
{
	return tally_sum(nanoseconds) / 1e9;
}

static struct sql_value count_or_null(int64_t count)
{
	return sql_integer_if(count > 0, count);
}

static void write_builds(const struct tally builds[STAGES], struct profile *profile, int64_t graph,
			 int64_t task)
{
	for (enum stage stage = 0; stage < STAGES; stage++)
		if (builds[stage].count)
			profile_write(profile, "INSERT INTO task_build VALUES (?, ?, ?, ?, ?)", graph,
				      sql_id(task), stage_names[stage], builds[stage].count,
				      seconds(builds[stage]));
}

static void write_task(const struct task *task, struct profile *profile, int64_t graph)
{
	const char *dot = task->method ? strrchr(task->method, '.') : NULL;
	int64_t id = profile_write(
		profile, "INSERT INTO task VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		graph, task->name, task->device, task->backend, task->method, dot ? dot + 1 : task->method,
		count_or_null(task->kernel_ns.count), seconds(task->kernel_ns), task->min_ns / 1e9,
		task->max_ns / 1e9, tally_sum(task->in_bytes), tally_sum(task->out_bytes),
		tally_mean(task->power_mw) / 1e3, tally_sum(task->energy_j), tally_mean(task->system_w),
		tally_mean(task->system_v), count_or_null(task->logged_launches));
	write_builds(task->builds_ns, profile, graph, id);
}

static void write_graph(const struct graph *graph, struct profile *profile, int64_t run)
{
	const struct tally *logged = graph->logged_bytes;
	int64_t id = profile_write(
		profile,
		"INSERT INTO task_graph VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		run, graph->name, count_or_null(graph->total_ns.count), seconds(graph->total_ns),
		seconds(graph->kernel_ns), seconds(graph->in_ns), seconds(graph->out_ns),
		seconds(graph->kernel_dispatch_ns), seconds(graph->transfer_dispatch_ns),
		tally_sum(graph->in_bytes), tally_sum(graph->out_bytes), graph->allocated_bytes,
		count_or_null(graph->logged_executions), count_or_null(logged[TO_DEVICE].count),
		count_or_null(logged[FROM_DEVICE].count), tally_sum(logged[TO_DEVICE]),
		tally_sum(logged[FROM_DEVICE]));
	write_builds(graph->builds_ns, profile, id, 0);
	vec_each (task, &graph->tasks)
		write_task(*task, profile, id);
}

void graphs_write(const struct graphs *graphs, struct profile *profile, int64_t run)
{
	vec_each (graph, &graphs->list)
		write_graph(*graph, profile, run);
}

void drop_graphs(struct graphs *graphs)
{
	map_each (entry, &graphs->tasks) {
		struct task *task = entry->pointer;
		free(task->name);
		free(task->device);
		free(task->backend);
		free(task->method);
	}
	vec_each (graph, &graphs->list) {
		free((*graph)->name);
		vec_free(&(*graph)->tasks);
	}
	vec_free(&graphs->list);
	drop_map_and_values(&graphs->tasks);
	drop_map_and_values(&graphs->by_name);
}
