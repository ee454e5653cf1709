#include "collect/heap/heaps.h"

#include <math.h>
#include <sys/wait.h>

#include "base/thread.h"
#include "collect/heap/ledger.h"

struct heap {
	struct process *process;
	struct heap_ledger ledger;
	uint32_t space;
	bool has_changed, is_leaving;
};

// NULL if the space or its process is no more.
static struct heap *heap_of(struct heaps *heaps, uint32_t id, double time)
{
	struct heap *heap = map_pointer(&heaps->by_space, id);
	if (heap)
		return heap;
	struct session *session = heaps->session;
	pid_t pid;
	{
		LOCKED(&session->follower.lock);
		const struct space *space = follower_space_numbered(&session->follower, id);
		if (!space)
			return NULL;
		pid = space->pid;
	}
	struct process *process = tasks_thread(&session->tasks, pid, pid, time)->process;
	if (process->ended)
		return NULL;
	struct map_entry *entry = map_insert(&heaps->by_process, (uintptr_t)process);
	heap = entry->pointer = entry->pointer ?: ecalloc(1, sizeof(*heap));
	if (heap->space > id)
		return NULL;
	map_remove(&heaps->by_space, heap->space);
	if (!heap->process && !process->pooled)
		heap->ledger.course = course_create();
	ledger_exec(&heap->ledger, time);
	*heap = (struct heap){ process, heap->ledger, id };
	return map_insert(&heaps->by_space, id)->pointer = heap;
}

// A stack may be cut short for want of a library that has only just been loaded.
static struct call_stack walk(struct heaps *heaps, const struct sample *sample,
			      struct stack_frame room[static MOST_FRAMES])
{
	struct session *session = heaps->session;
	struct call_stack stack = session_walk(session, sample, room);
	if (!stack.truncated)
		return stack;
	uint64_t dead_end[] = { sample->pid, stack.depth > 1 ? (uintptr_t)room[stack.depth - 2].site : 0 };
	if (map_insert(&heaps->dead_ends, hash_bytes(dead_end, sizeof(dead_end)))->number++)
		return stack;
	code_map_read_mappings(unwinder_present_map(&session->unwinder, sample->pid));
	stack = session_walk(session, sample, room);
	if (!stack.truncated)
		map_remove(&heaps->dead_ends, hash_bytes(dead_end, sizeof(dead_end)));
	return stack;
}

static void start_code_map(struct unwinder *unwinder, pid_t pid, const struct mappings *mappings)
{
	unwinder_forget(unwinder, pid);
	vec_each (mapping, &mappings->list)
		if (mapping->executable)
			code_map_add_mapping(unwinder_present_map(unwinder, pid), mapping);
}

// Releases the stack. False if the block is an allocator's own.
static bool find_site(struct heaps *heaps, struct heap *heap, const struct heap_event *event,
		      struct block *block)
{
	struct session *session = heaps->session;
	struct sample sample = { .pid = heap->process->pid, .time = block->born_s };
	scoped(inspection) struct inspection *inspection =
		channel_take_sample(heaps->channel, event, &sample);
	if (inspection && inspection->mappings.list.count)
		start_code_map(&session->unwinder, sample.pid, &inspection->mappings);
	struct stack_frame room[MOST_FRAMES];
	struct call_stack stack = walk(heaps, &sample, room);
	channel_release_stack(heaps->channel, event);
	heaps->stacks++;
	if (!stack.depth || (event->kind == HEAP_MAPPED && !holders_owns_mapping(&heaps->holders, &stack)))
		return false;
	for (size_t i = 0; i < stack.depth; i++)
		room[i].function =
			room[i].function ?: codebook_pseudo(&session->unwinder.book, PSEUDO_UNNAMED_JIT);
	if (event->marks & MARK_STACK)
		block->site =
			ledger_site(&heap->ledger, stack_table_row(&session->unwinder.stacks, &stack, NULL),
				    holders_find(&heaps->holders, &stack));
	return true;
}

static void enter(struct heap_ledger *ledger, const struct heap_event *event, struct block block)
{
	switch (event->kind) {
	case HEAP_ALLOCATED:
		return ledger_allocate(ledger, block);
	case HEAP_FREED:
		return ledger_free(ledger, block.address, block.born_s);
	case HEAP_MOVING:
		return ledger_begin_move(ledger, event->thread % MOST_BLOCKS, block.address, block.born_s);
	case HEAP_KEPT:
		return ledger_undo_move(ledger, event->thread % MOST_BLOCKS, block.address);
	case HEAP_MAPPED:
		return ledger_map(ledger, block);
	case HEAP_REMAPPED:
		return ledger_remap(ledger, event->old_address, event->old_size, block);
	default:
		return ledger_unmap(ledger, block.address, block.size, block.born_s);
	}
}

static void on_event(void *context, const struct heap_event *event)
{
	struct heaps *heaps = context;
	struct session *session = heaps->session;
	double time = event->ticks ? tick_clock_time(&heaps->ticks, event->ticks) - session->origin
				   : session_time(session);
	struct heap *heap = heap_of(heaps, event->space, time);
	struct block block = { event->address, event->size, NULL, { event->marks, event->distance }, time };
	if (!heap || (session->options->delay > 0 && time < session->options->delay)) {
		if (event->stack)
			channel_release_stack(heaps->channel, event);
		return;
	}
	if (event->stack && !find_site(heaps, heap, event, &block))
		return;
	struct heap_ledger *ledger = &heap->ledger;
	double calls = ledger->calls;
	enter(ledger, event, block);
	heaps->calls += ledger->calls - calls;
	heap->has_changed = true;
	process_note_heap(heap->process, ledger_bytes(ledger));
}

void heaps_read(struct heaps *heaps)
{
	// The same clock throughout keeps short lives right.
	if (session_time(heaps->session) < 1 || !heaps->ticks.first_ticks) {
		LOCKED(&heaps->session->follower.lock);
		heaps->ticks = heaps->session->follower.ticks;
	}
	channel_read(heaps->channel, on_event, heaps);
}

static bool sees_frees(struct heaps *heaps, const struct heap *heap)
{
	LOCKED(&heaps->session->follower.lock);
	return !map_find(&heaps->blind_spaces, heap->space) && !heaps->channel->shared->is_abandoned;
}

static void write_site(struct heaps *heaps, const struct heap *heap, const struct heap_site *site,
		       bool has_frees)
{
	const struct estimate unknown = { NAN, NAN };
	struct estimate peak = has_frees ? site_peak(&heap->ledger, site, WHOLE_HEAP) : unknown,
			malloc_peak = has_frees ? site_peak(&heap->ledger, site, BLOCKS_ALONE) : unknown,
			unfreed = has_frees ? site_unfreed(site) : unknown;
	profile_write(
		heaps->session->profile,
		"INSERT INTO heap_stack VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON "
		"CONFLICT DO UPDATE SET "
		"samples = samples + ?4, step_bytes = max(step_bytes, ?5), "
		"allocations = allocations + ?6, allocations_variance = allocations_variance + ?7, "
		"allocated_bytes = allocated_bytes + ?8, allocated_variance = allocated_variance + ?9, "
		"peak_bytes = peak_bytes + ?10, peak_variance = peak_variance + ?11, "
		"unfreed_bytes = unfreed_bytes + ?12, unfreed_variance = unfreed_variance + ?13, "
		"short_lived = short_lived + ?14, short_lived_variance = short_lived_variance + ?15, "
		"freed = freed + ?16, lifetimes_s = lifetimes_s + ?17, "
		"malloc_peak_bytes = malloc_peak_bytes + ?18, malloc_peak_variance = malloc_peak_variance + "
		"?19",
		heap->process->id, site->stack, site->holder, site->samples, site->step,
		site->allocations.value, site->allocations.variance, site->allocated.value,
		site->allocated.variance, peak.value, peak.variance, unfreed.value, unfreed.variance,
		site->short_lived.value, site->short_lived.variance, site->freed, site->lifetimes_s,
		malloc_peak.value, malloc_peak.variance);
}

// Pooled processes add to one set of rows, and so only as they end.
static void write_heap(struct heaps *heaps, struct heap *heap, bool was_killed)
{
	struct profile *profile = heaps->session->profile;
	const struct process *process = heap->process;
	bool has_frees = sees_frees(heaps, heap);
	if (!process->pooled) {
		profile_write(profile, "DELETE FROM heap_stack WHERE process = ?", process->id);
		profile_write(profile, "REPLACE INTO heap_process VALUES (?, ?, ?)", process->id,
			      has_frees ? heap->ledger.parts[WHOLE_HEAP].peak_s : NAN, was_killed);
	}
	map_each (entry, &heap->ledger.sites)
		write_site(heaps, heap, entry->pointer, has_frees);
	heap->has_changed = false;
}

void heaps_write(struct heaps *heaps)
{
	map_each (entry, &heaps->by_process) {
		struct heap *heap = entry->pointer;
		if (heap->has_changed && !heap->process->pooled)
			write_heap(heaps, heap, false);
	}
}

void heaps_note_leaving(struct heaps *heaps, const struct process *process)
{
	struct heap *heap = map_pointer(&heaps->by_process, (uintptr_t)process);
	if (heap)
		heap->is_leaving = true;
}

// One that filters its system calls exits without a word.
static bool was_killed(struct session *session, const struct heap *heap)
{
	if (heap->process == session->root && !session->options->pid)
		return WIFSIGNALED(session->child.status);
	LOCKED(&session->follower.lock);
	const struct space *space = follower_space_numbered(&session->follower, heap->space);
	return !heap->is_leaving && space && !space->is_sandboxed && !proc_is_running(heap->process->pid) &&
	       !follower_missed_programs(&session->follower);
}

static void heap_free(struct heap *heap)
{
	course_free(heap->ledger.course);
	drop_heap_ledger(&heap->ledger);
	free(heap);
}

void heaps_end_process(struct heaps *heaps, struct process *process)
{
	struct heap *heap = map_pointer(&heaps->by_process, (uintptr_t)process);
	if (!heap)
		return;
	write_heap(heaps, heap, was_killed(heaps->session, heap));
	if (heap->ledger.course)
		course_write(heap->ledger.course, heaps->session->profile, process->id);
	map_remove(&heaps->by_process, (uintptr_t)process);
	map_remove(&heaps->by_space, heap->space);
	heap_free(heap);
}

int64_t heaps_find_allocator(struct heaps *heaps, const struct process *process, uint64_t address)
{
	const struct heap *heap = map_pointer(&heaps->by_process, (uintptr_t)process);
	const struct block *block = heap ? ledger_block_at(&heap->ledger, address) : NULL;
	return block && block->site
		       ? profile_write(heaps->session->profile,
				       "SELECT function FROM heap_holder WHERE id = ?", block->site->holder)
		       : 0;
}

void drop_heaps(struct heaps *heaps)
{
	map_each (entry, &heaps->by_process)
		heap_free(entry->pointer);
	drop_map(&heaps->by_process);
	drop_map(&heaps->by_space);
	drop_map(&heaps->blind_spaces);
	drop_map(&heaps->dead_ends);
	drop_holders(&heaps->holders);
}
