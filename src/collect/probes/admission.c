#include "collect/probes/admission.h"

#include <math.h>
#include <sys/param.h>

#include "follow/loading.h"
#include "patch/planning.h"

#define LEAST_HEAT_S 0.005   // of a module, to be worth planning
#define LONGEST_PERIOD_S 0.3 // of the windows: more members would make them too rare
#define TOGGLES_TO_ADMIT 8   // its trampoline and a page of its own, the trial, and its exits

#define HOT_SHARE 0.2 // of the samples

#define FIRST_BATCH_BY_S 0.4

enum { FIRST_BATCH = 64, LARGEST_BATCH = 512, MOST_COLD = 4096 };

struct batch {
	struct admission *admission;
	struct windows *windows;
	int room;
	double credit_s; // that planning may run the ledger into debt by
};

static void admit(struct batch *batch, struct placement *placement, const struct symbol *symbol)
{
	struct windows *windows = batch->windows;
	uint32_t probe = plan_probe(&placement->planned->plan, symbol);
	struct probe_state *state =
		probe == NO_INDEX ? NULL
				  : states_at(windows->accounts->states, placement->place.first_slot + probe);
	if (!state || state->counts || state->in_cycle || state->stopped)
		return;
	state->is_partial = true;
	state->heat = NOT_YET_PROBED;
	state->demand.rate = NAN;
	windows_admit(windows, state, NAN);
	batch->room--;
	batch->admission->admitted++;
}

// NULL unless the module is ready for late probes. Sets about that if it is not.
static struct placement *prepare(const struct batch *batch, struct module *module)
{
	struct follower *follower = batch->windows->follower;
	struct space *space = batch->windows->accounts->states->space;
	if (!batch->room || !follower->client.may_choose(follower->client.context, module->image))
		return NULL;
	const struct placement *placement = space_find(space, module);
	return placement && !placement->is_from_start
		       ? follower_prepare(follower, space, module, batch->credit_s)
		       : NULL;
}

static void admit_warm(struct batch *batch, const struct module_heat *heat)
{
	uint64_t *next = &map_insert(&batch->admission->warm, (uintptr_t)heat->module)->number;
	if (heat->seconds < LEAST_HEAT_S || *next == heat->warm.count)
		return;
	struct placement *placement = prepare(batch, heat->module);
	while (placement && batch->room && *next < heat->warm.count)
		admit(batch, placement, heat->warm.items[(*next)++]);
}

static void admit_rest(struct batch *batch, struct module *module)
{
	struct placement *placement = prepare(batch, module);
	if (!placement || !placement->planned->plan.wanted)
		return;
	const struct symbols *symbols = image_symbols(module->image);
	uint64_t *next = &map_insert(&batch->admission->rest, (uintptr_t)module)->number;
	while (batch->room && *next < symbols->functions.count)
		admit(batch, placement, &symbols->functions.items[(*next)++]);
}

// Its functions that no sample has found are cheap to count, and show how the program is getting on.
static bool deserves_all(const struct batch *batch, const struct module_heat *module, const struct heat *heat)
{
	const struct planned_module *planned =
		planner_find(&batch->windows->follower->planner, module->module);
	return module->seconds > HOT_SHARE * heat->seconds && planned->state == PLANNED &&
	       planned->plan.wanted <= MOST_COLD;
}

void admission_run(struct admission *admission, struct windows *windows, const struct heat *heat)
{
	struct follower *follower = windows->follower;
	struct space *space = windows->accounts->states->space;
	if (windows->is_open || (windows->members.count && windows->schedule.period > LONGEST_PERIOD_S))
		return;
	double reserve = budget_reserve(follower->budget, follower_time(follower));
	struct batch batch = { admission, windows,
			       (int)fmin(fmax(reserve / 2, 0) / (TOGGLES_TO_ADMIT * follower->toggle_s),
					 LARGEST_BATCH) };
	// Samples and tare's own work can keep the ledger in debt for good. The hottest few get probes even
	// so.
	if (follower_time(follower) > space->started + FIRST_BATCH_BY_S && isinf(follower->budget->cap) &&
	    admission->admitted < FIRST_BATCH) {
		batch.room = MAX(batch.room, FIRST_BATCH - admission->admitted);
		batch.credit_s = BUDGET_GRACE_S;
	}
	if (batch.room <= 0)
		return;
	follower_rescan(follower, space);
	if (!heat) {
		for (size_t i = 0; i < space->placements.count; i++)
			admit_rest(&batch, space->placements.items[i]->planned->module);
		return;
	}
	map_each (entry, &heat->modules)
		admit_warm(&batch, entry->pointer);
	map_each (entry, &heat->modules)
		if (deserves_all(&batch, entry->pointer, heat))
			admit_rest(&batch, ((struct module_heat *)entry->pointer)->module);
}

void admission_forget(struct admission *admission, const struct module *module)
{
	map_remove(&admission->warm, (uintptr_t)module);
	map_remove(&admission->rest, (uintptr_t)module);
}

void drop_admission(struct admission *admission)
{
	drop_map(&admission->warm);
	drop_map(&admission->rest);
}
