// Programs that are compiled again from the same source, with the same options, for the same device.
#include "advice/rule.h"
#include "base/text.h"

enum { MOST_VERSIONS = 1 << 14, MOST_PROGRAMS = 1024 };

struct program {
	const char *name;
	int64_t rebuilds;
	double rebuilding_s;
};

struct rebuilds {
	struct map versions; // a set
	struct map programs; // by name
};

static void observe(void *state, const struct operation *build)
{
	struct rebuilds *rebuilds = state;
	if (build->kind != COMMAND_BUILD || !build->program)
		return;
	uint64_t version = hash_pair(hash_pair(build->program, (uintptr_t)build->name), build->device);
	if (!map_find(&rebuilds->versions, version)) {
		if (rebuilds->versions.count < MOST_VERSIONS)
			map_insert(&rebuilds->versions, version);
		return;
	}
	struct program *program =
		map_state(&rebuilds->programs, (uintptr_t)build->name, sizeof(*program), MOST_PROGRAMS);
	if (program)
		*program = (struct program){ build->name, program->rebuilds + 1,
					     program->rebuilding_s + build->end - build->start };
}

static void conclude(void *state, double span_s, findings_t *findings)
{
	const struct rebuilds *rebuilds = state;
	map_each (entry, &rebuilds->programs) {
		const struct program *program = entry->pointer;
		if (program->rebuilding_s >= LEAST_SAVING_S)
			vec_push(findings,
				 { "repeated-build", estrdup(program->name), program->rebuilds,
				   program->rebuilding_s,
				   eformat("It was compiled again %s time%s, from the same source "
					   "and options.",
					   format_count(program->rebuilds).text, plural(program->rebuilds)),
				   "Build it once and keep the program." });
	}
}

static void drop(void *state)
{
	struct rebuilds *rebuilds = state;
	drop_map(&rebuilds->versions);
	drop_map_and_values(&rebuilds->programs);
}

const struct rule rebuild_rule = { sizeof(struct rebuilds), observe, conclude, drop };
