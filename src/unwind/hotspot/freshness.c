#include "unwind/hotspot/freshness.h"

#include <string.h>
#include <sys/param.h>

#include "launch/proc.h"

// Unless classes go, what was in use this recently has not been replaced: that takes two collections.
#define TRUSTED_FOR_S 0.25
// The memory of unloaded classes is given back a little later.
#define UNSETTLED_FOR_S 1.0

enum { MOST_COUNTERS = 1024 };

// Among those that jstat shows. 0 with -XX:-UsePerfData.
static uint64_t find_counter(const struct vm *vm, const char *name)
{
	uint64_t start = vm_read(vm, 0, VM_COUNTERS), entry = start + vm_read(vm, start, COUNTERS_FIRST);
	for (uint64_t left = vm_read_at_most(vm, start, COUNTERS_COUNT, MOST_COUNTERS); left--;) {
		struct vm_object header = vm_object(vm, entry);
		if (!strcmp(vm_name(vm, entry + vm_field(vm, &header, COUNTER_NAME)).text, name))
			return entry + vm_field(vm, &header, COUNTER_VALUE);
		entry += vm_field(vm, &header, COUNTER_SIZE);
	}
	return 0;
}

// One look serves all the samples that were taken before it.
void vm_moment_set(struct vm_moment *moment, const struct vm *vm, double sample, double now)
{
	moment->sample = sample;
	moment->now = now;
	bool is_first = moment->looked_at == 0;
	if (!is_first && sample <= moment->looked_at)
		return;
	if (is_first)
		moment->counter = find_counter(vm, "java.cls.unloadedClasses");
	moment->looked_at = now;
	uint64_t unloaded;
	if (!moment->counter || !remote_read(vm->memory, moment->counter, &unloaded, sizeof(unloaded)))
		return;
	if (unloaded != moment->unloaded && !is_first)
		moment->unloaded_by = now;
	moment->unloaded = unloaded;
}

struct freshness freshness_now(const struct vm_moment *moment, bool replaces_another)
{
	bool is_doubtful = replaces_another || moment->sample < moment->unloaded_by;
	return (struct freshness){ moment->now, is_doubtful ? moment->now : 0 };
}

bool freshness_wants_check(struct freshness *freshness, const struct vm_moment *moment)
{
	bool is_settled = moment->unloaded_by == 0 || moment->sample > moment->unloaded_by + UNSETTLED_FOR_S;
	if (moment->sample <= freshness->checked_at + (is_settled ? TRUSTED_FOR_S : 0))
		return false;
	freshness->checked_at = moment->now;
	return true;
}
