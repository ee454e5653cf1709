// Advice from the totals of task graphs.
#include "advice/rule.h"
#include "base/text.h"
#include "import/graphs.h"

enum { LEAST_EXECUTIONS = 4 };

static void advise_fusion(const struct graph *graph, findings_t *findings)
{
	struct tally overhead = graph->launch_overhead_ns, short_tasks = { 0 };
	vec_each (task, &graph->tasks)
		if (tally_mean((*task)->kernel_ns) < SHORT_KERNEL_S * 1e9)
			tally_add(&short_tasks, tally_mean((*task)->kernel_ns));
	double launch_s = fmin(tally_mean(overhead) / 1e9, DEAREST_LAUNCH_S);
	double saving = (double)((short_tasks.count - 1) * overhead.count) * launch_s;
	if (overhead.count < LEAST_EXECUTIONS || saving < LEAST_SAVING_S)
		return;
	vec_push(findings, { "fuse-kernels", estrdup(graph->name), overhead.count, saving,
			     eformat("%s of its %zu tasks ran for %s on average, and a launch cost up to %s, "
				     "in %s executions.",
				     format_count(short_tasks.count).text, graph->tasks.count,
				     format_duration(tally_mean(short_tasks) / 1e9).text,
				     format_duration(launch_s).text, format_count(overhead.count).text),
			     "Fuse the short tasks that follow each other." });
}

static void advise_on_rebuilds(const struct task *task, findings_t *findings)
{
	struct tally rebuilds = task->rebuilds_ns;
	if (rebuilds.sum / 1e9 >= LEAST_SAVING_S)
		vec_push(findings,
			 { "repeated-build", estrdup(task->name), rebuilds.count, rebuilds.sum / 1e9,
			   eformat("It was compiled again %s time%s after its graph had run.",
				   format_count(rebuilds.count).text, plural(rebuilds.count)),
			   "Keep its sizes and its device the same between executions." });
}

void graphs_advise(const struct graphs *graphs, findings_t *findings)
{
	vec_each (graph, &graphs->list) {
		advise_fusion(*graph, findings);
		vec_each (task, &(*graph)->tasks)
			advise_on_rebuilds(*task, findings);
	}
}
