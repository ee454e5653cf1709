#include "follow/intercepts.h"

#include "launch/peek.h"

bool intercepts_were_placed(const struct space *space)
{
	vec_each (placement, &space->placements)
		if ((*placement)->written && (*placement)->planned->plan.intercepted.count)
			return true;
	return false;
}

// The gate's frame lies just above the address that the call returns to, which the gate then overwrites.
static bool has_open_call(const struct space *space, pid_t tid, uint64_t sp)
{
	enum { WORDS = 16 << 10, TO_HANDLER = 1 + CALL_HANDLER_AT / 8 };
	uint64_t words[WORDS];
	size_t count = peek_memory(tid, sp & -8ULL, words, sizeof(words)) / 8;
	for (size_t i = 0; i + TO_HANDLER < count; i++)
		if (words[i] == space->agent + space->agent_image->gates[GATE_INTERCEPT_RETURN] &&
		    words[i + TO_HANDLER] >> 32 != HANDLER_OPENMP) // which forbids it
			return true;
	return false;
}

bool intercepts_may_be_unwound(const struct space *space, const struct frozen *frozen)
{
	if (!intercepts_were_placed(space))
		return false;
	vec_each (thread, &frozen->threads)
		if (has_open_call(space, thread->tid, thread->registers.rsp))
			return true;
	vec_each (sleeper, &frozen->sleepers)
		if (has_open_call(space, sleeper->tid, sleeper->sp))
			return true;
	return false;
}

static void tell(const struct space *space, const struct plan *plan, const struct intercept *intercept,
		 const char *reason)
{
	if (reason && intercept->owner->lost)
		intercept->owner->lost(intercept->owner->context, space->id, plan->image, intercept, reason);
}

void intercepts_tell_refused(const struct space *space, const struct placement *placement, const char *reason)
{
	const struct plan *plan = &placement->planned->plan;
	vec_each (intercept, &plan->intercepts)
		tell(space, plan, intercept, reason ?: intercept->refusal);
}

void intercepts_tell_lost(const struct space *space, const struct placement *placement, uint32_t patch,
			  const char *reason)
{
	const struct plan *plan = &placement->planned->plan;
	const struct patch *hook = &plan->patches.items[patch];
	vec_each (intercept, &plan->intercepts)
		if (hook->kind == PATCH_INTERCEPT && intercept->function.start == hook->function)
			tell(space, plan, intercept, reason);
}

void intercepts_withdraw(struct space *space, struct address_range range, const char *reason)
{
	vec_each (item, &space->listed) {
		struct placement *placement = *item;
		if (!placement)
			continue;
		map_each (hook, &placement->planned->plan.intercepted) {
			uint64_t address = hook->key + placement->place.bias;
			if (address + LONGEST_PATCH <= range.start || address >= range.end ||
			    !placement_has(placement, hook->number))
				continue;
			space_want(space, placement, hook->number, -1);
			intercepts_tell_lost(space, placement, hook->number, reason);
		}
	}
}
