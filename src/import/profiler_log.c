// Adds the records of TornadoVM's profiler to the totals.
#include <string.h>

#include "import/log.h"
#include "import/record.h"

static const struct {
	enum stage stage;
	enum key of_graph, of_task;
} task_stages[] = {
	{ STAGE_GRAAL, KEY_GRAAL_TIME, KEY_TASK_GRAAL_TIME },
	{ STAGE_CODEGEN, KEY_CODEGEN_TIME, KEY_TASK_CODEGEN_TIME },
	{ STAGE_DRIVER, KEY_DRIVER_TIME, KEY_TASK_DRIVER_TIME },
};

static double or_else(double number, double otherwise)
{
	return isnan(number) ? otherwise : number;
}

static void keep_text(char **kept, const struct section *section, enum key key)
{
	struct slice text = section->texts[key - KEY_BACKEND];
	if (!text.length || (*kept && strlen(*kept) >= (size_t)text.length))
		return;
	free(*kept);
	*kept = slice_text(text);
}

static double sum_of_tasks(const struct profiler_record *record, enum key key)
{
	struct tally total = { 0 };
	vec_each (task, &record->tasks)
		tally_add(&total, task->numbers[key]);
	return tally_sum(total);
}

static void add_task_builds(struct task *task, const double *numbers, bool starts_plan)
{
	struct tally building = { 0 };
	for (size_t i = 0; i < COUNT_OF(task_stages); i++) {
		tally_add(&task->builds_ns[task_stages[i].stage], numbers[task_stages[i].of_task]);
		tally_add(&building, numbers[task_stages[i].of_task]);
	}
	if (task->kernel_ns.count && !starts_plan && building.sum > 0)
		tally_add(&task->rebuilds_ns, building.sum);
}

static void add_task(struct graphs *graphs, struct graph *graph, const struct section *section,
		     bool starts_plan)
{
	const double *numbers = section->numbers;
	scoped(mem) char *name = slice_text(section->name);
	scoped(mem) char *device = slice_text(section->texts[KEY_DEVICE - KEY_BACKEND]);
	struct task *task = graphs_task(graphs, graph, name, device);
	keep_text(&task->backend, section, KEY_BACKEND);
	keep_text(&task->method, section, KEY_METHOD);
	add_task_builds(task, numbers, starts_plan);
	double kernel_ns = numbers[KEY_TASK_KERNEL_TIME];
	// A sensor that failed reads 0.
	double power_mw = numbers[KEY_POWER] > 0 ? numbers[KEY_POWER] : NAN;
	tally_add(&task->kernel_ns, kernel_ns);
	task->min_ns = fmin(task->min_ns, kernel_ns);
	task->max_ns = fmax(task->max_ns, kernel_ns);
	tally_add(&task->in_bytes, or_else(numbers[KEY_IN_BYTES], numbers[KEY_OLD_IN_BYTES]));
	tally_add(&task->out_bytes, or_else(numbers[KEY_OUT_BYTES], numbers[KEY_OLD_OUT_BYTES]));
	tally_add(&task->power_mw, power_mw);
	tally_add(&task->energy_j, power_mw * kernel_ns / 1e12);
	tally_add(&task->system_w, numbers[KEY_SYSTEM_POWER]);
	tally_add(&task->system_v, numbers[KEY_SYSTEM_VOLTAGE]);
}

static double graph_bytes(const struct profiler_record *record, enum key key, enum key old_key)
{
	const double *numbers = record->graph.numbers;
	return or_else(numbers[key], or_else(numbers[old_key], sum_of_tasks(record, old_key)));
}

// Returns whether anything was compiled.
static bool add_graph_builds(struct graph *graph, const struct profiler_record *record)
{
	const double *numbers = record->graph.numbers;
	bool compiled = numbers[KEY_BYTECODE_TIME] > 0;
	tally_add(&graph->builds_ns[STAGE_BYTECODE], numbers[KEY_BYTECODE_TIME]);
	for (size_t i = 0; i < COUNT_OF(task_stages); i++) {
		double of_graph = numbers[task_stages[i].of_graph],
		       of_tasks = sum_of_tasks(record, task_stages[i].of_task);
		if (isnan(of_tasks))
			tally_add(&graph->builds_ns[task_stages[i].stage], of_graph);
		compiled |= of_graph > 0 || of_tasks > 0;
	}
	return compiled;
}

static void add_record(struct graphs *graphs, const struct profiler_record *record)
{
	const double *numbers = record->graph.numbers;
	scoped(mem) char *name = slice_text(record->graph.name);
	struct graph *graph = graphs_graph(graphs, name);
	double kernel_ns = or_else(numbers[KEY_KERNEL_TIME], sum_of_tasks(record, KEY_TASK_KERNEL_TIME));
	tally_add(&graph->total_ns, numbers[KEY_TOTAL_TIME]);
	tally_add(&graph->kernel_ns, kernel_ns);
	tally_add(&graph->in_ns, numbers[KEY_IN_TIME]);
	tally_add(&graph->out_ns, numbers[KEY_OUT_TIME]);
	tally_add(&graph->out_ns, numbers[KEY_LATE_OUT_TIME]);
	tally_add(&graph->kernel_dispatch_ns, numbers[KEY_KERNEL_DISPATCH]);
	tally_add(&graph->transfer_dispatch_ns, numbers[KEY_TRANSFER_DISPATCH]);
	tally_add(&graph->in_bytes, graph_bytes(record, KEY_IN_BYTES, KEY_OLD_IN_BYTES));
	tally_add(&graph->out_bytes, graph_bytes(record, KEY_OUT_BYTES, KEY_OLD_OUT_BYTES));
	tally_add(&graph->out_bytes, numbers[KEY_LATE_OUT_BYTES]);
	graph->allocated_bytes = fmax(graph->allocated_bytes, numbers[KEY_ALLOCATED_BYTES]);
	double unexplained_ns = numbers[KEY_TOTAL_TIME] - kernel_ns - or_else(numbers[KEY_IN_TIME], 0) -
				or_else(numbers[KEY_OUT_TIME], 0);
	if (!add_graph_builds(graph, record) && record->tasks.count && unexplained_ns > 0)
		tally_add(&graph->launch_overhead_ns, unexplained_ns / (double)record->tasks.count);
	// A new plan, or a new run appended to the file, begins by generating the bytecode.
	vec_each (task, &record->tasks)
		add_task(graphs, graph, task, !isnan(numbers[KEY_BYTECODE_TIME]));
}

// Where the text ends in a record that has yet to reach its first key, or NULL.
static const char *find_stub(const char *rest)
{
	const char *stub = NULL;
	for (const char *brace = rest; (brace = strchr(brace, '{')); brace++)
		if ((brace == rest || brace[-1] == '\n') && (brace[1] == '\n' || !brace[1]))
			stub = brace;
	return stub && !strchr(stub, '}') ? stub : NULL;
}

struct log_reading read_profiler_log(const char *text, struct graphs *graphs)
{
	struct log_reading reading = { 0 };
	struct profiler_record record = { 0 };
	const char *rest = text;
	size_t wasted = 0;
	for (const char *at = text; (at = record_find(at));) {
		const char *end = at;
		enum parse_result result = record_parse(&end, &record);
		if (result == RECORD_WHOLE) {
			add_record(graphs, &record);
			reading.records++;
			rest = at = end;
			continue;
		}
		if (result != RECORD_FOREIGN)
			log_fault(&reading, at,
				  result == RECORD_CUT ? "is cut off"
						       : "has a time or size that is not a whole number");
		// The next record may begin inside this one. But no text is read over and over.
		enum { MOST_READINGS = 8 };
		wasted += end - at;
		at = wasted > MOST_READINGS * (size_t)(end - text) && end > at ? end : strchr(at, '{') + 1;
	}
	if (reading.records && find_stub(rest))
		log_fault(&reading, find_stub(rest), "is cut off");
	vec_free(&record.tasks);
	return reading;
}
