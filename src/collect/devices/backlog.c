#include "collect/devices/backlog.h"

#include <sys/param.h>

static struct command_record *numbered(const struct command_backlog *backlog, uint32_t number)
{
	return &backlog->commands[number & (backlog->capacity - 1)];
}

static uint32_t waiting(const struct command_backlog *backlog)
{
	return backlog->added - backlog->taken;
}

static void grow(struct command_backlog *backlog)
{
	struct command_backlog grown = *backlog;
	grown.capacity = MAX(2 * backlog->capacity, 256);
	grown.commands = ecalloc(grown.capacity, sizeof(*grown.commands));
	for (uint32_t i = 1; i <= waiting(backlog); i++)
		*numbered(&grown, backlog->taken + i) = *numbered(backlog, backlog->taken + i);
	free(backlog->commands);
	*backlog = grown;
}

void command_backlog_add(struct command_backlog *backlog, const struct command_record *command)
{
	if (waiting(backlog) == backlog->capacity)
		grow(backlog);
	struct command_record *added = numbered(backlog, ++backlog->added);
	*added = *command;
	added->header.id = backlog->added;
}

// The device stamped the command as queued at some moment during the call, which bounds the offset between
// the clocks. Moving it no further than each new bound demands finds it, and follows its drift.
// Without that stamp there is still one bound: the command cannot have started before the call.
static uint64_t clock_offset(struct command_backlog *backlog, const struct command_record *command,
			     const struct timing_record *timing)
{
	struct map_entry *offset = map_insert(&backlog->clock_offsets, command->device);
	bool stamped = timing->queued && timing->queued <= timing->start;
	uint64_t stamp = stamped ? timing->queued : timing->start;
	if (!offset->number || (int64_t)(stamp + offset->number - command->called) < 0)
		offset->number = command->called - stamp;
	else if (stamped && (int64_t)(stamp + offset->number - command->returned) > 0)
		offset->number = command->returned - stamp;
	return offset->number;
}

bool command_backlog_time(struct command_backlog *backlog, const struct timing_record *timing)
{
	if (timing->header.id - backlog->taken - 1 >= waiting(backlog))
		return false;
	struct command_record *command = numbered(backlog, timing->header.id);
	command->flags &= ~AWAITS_TIMING;
	if (!timing->start || timing->end < timing->start)
		return true;
	uint64_t offset = clock_offset(backlog, command, timing);
	command->start = timing->start + offset;
	command->end = timing->end + offset;
	return true;
}

// The kernels of a graph share one call.
static int by_call(const void *a, const void *b)
{
	const struct command_record *left = a, *right = b;
	return ORDER(left->called ?: left->start, right->called ?: right->start)
		       ?: ORDER(left->start, right->start);
}

static struct command_record *nth(const struct command_backlog *backlog, uint32_t index)
{
	return numbered(backlog, backlog->taken + 1 + index);
}

// How many at the front are in their final places. Usually that is all but the latest buffer's.
static uint32_t count_settled(const struct command_backlog *backlog)
{
	uint32_t count = waiting(backlog), settled = 1;
	while (settled < count && by_call(nth(backlog, settled - 1), nth(backlog, settled)) <= 0)
		settled++;
	for (uint32_t i = settled; i < count; i++)
		while (settled && by_call(nth(backlog, settled - 1), nth(backlog, i)) > 0)
			settled--;
	return MIN(settled, count);
}

void command_backlog_sort(struct command_backlog *backlog)
{
	uint32_t first = count_settled(backlog), count = waiting(backlog) - first;
	if (!count)
		return;
	scoped(mem) struct command_record *line = ecalloc(count, sizeof(*line));
	for (uint32_t i = 0; i < count; i++)
		line[i] = *nth(backlog, first + i);
	qsort(line, count, sizeof(*line), by_call);
	for (uint32_t i = 0; i < count; i++)
		*nth(backlog, first + i) = line[i];
}

const struct command_record *command_backlog_take(struct command_backlog *backlog, uint64_t horizon)
{
	if (!waiting(backlog))
		return NULL;
	const struct command_record *oldest = numbered(backlog, backlog->taken + 1);
	bool ready = !(oldest->flags & AWAITS_TIMING) && oldest->end <= horizon;
	if (!ready && horizon != NOTHING_MORE_COMES && waiting(backlog) < LONGEST_BACKLOG)
		return NULL;
	backlog->taken++;
	return oldest;
}

void drop_command_backlog(struct command_backlog *backlog)
{
	free(backlog->commands);
	drop_map(&backlog->clock_offsets);
}
