#include "collect/samples/stack_tally.h"

#include <math.h>
#include <string.h>

#define PATIENCE_S 4.0
#define LAST_SHARE 0.02 // of the run: how long its end waits for inlined calls, and for the kernel's names
#define CHORE_S 0.004
#define LONGEST_KERNEL_REST_S 0.08
#define KERNEL_WORTH_NAMING 0.02 // of the samples

enum { FEWEST_IN_KERNEL = 10, LOOK_EVERY = 8 };

void held_samples_add(held_samples_t *held, const struct thread *thread, const struct sample *sample,
		      const struct call_stack *stack)
{
	struct held_sample *copy = vec_push(held, { thread, *sample, stack_keep(stack) });
	copy->sample.stack = (struct stack_copy){ 0 };
	size_t chain_size = sample->kernel_depth * sizeof(*sample->kernel_chain);
	copy->sample.kernel_chain =
		chain_size ? memcpy(ecalloc(chain_size, 1), sample->kernel_chain, chain_size) : NULL;
}

void held_samples_drop_first(held_samples_t *held, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free(held->items[i].stack.frames);
		free((void *)held->items[i].sample.kernel_chain);
	}
	held->count -= count;
	if (held->count)
		memmove(held->items, held->items + count, held->count * sizeof(*held->items));
	else
		vec_free(held);
}

static int64_t microseconds(double seconds)
{
	return llround(1e6 * seconds);
}

// In events or microseconds. Each sample is rounded alone, so that the tables' sums agree.
static int64_t amount(const struct sample *sample)
{
	return sample->counter ? llround(sample->weight) : microseconds(sample->weight);
}

static uint64_t pair(int64_t high, int64_t low)
{
	return (uint64_t)high << 32 | (uint32_t)low;
}

static struct sum *sum_for(struct sums *sums, int64_t owner, int64_t subject)
{
	struct map_entry *entry = map_insert(&sums->index, pair(owner, subject));
	if (!entry->number) {
		vec_push(&sums->list, { .owner = owner, .subject = subject });
		entry->number = sums->list.count;
	}
	return &sums->list.items[entry->number - 1];
}

static void drop_sums(struct sums *sums)
{
	drop_map(&sums->index);
	vec_free(&sums->list);
}

static void add_to_total(struct stack_tally *tally, struct sum *sum, const struct sample *sample,
			 bool spinning)
{
	if (sum->last_sample == tally->serial)
		return;
	sum->last_sample = tally->serial;
	sum->total_samples++;
	sum->total += amount(sample);
	sum->spinning += spinning ? amount(sample) : 0;
}

static void add_to_totals(struct stack_tally *tally, const struct sample *sample,
			  const struct stack_frame *frames, size_t count, bool spinning)
{
	tally->serial++;
	for (size_t i = 0; i < count; i++) {
		const struct stack_frame *frame = &frames[i];
		struct sum *sum = sum_for(&tally->by_function, sample->counter, frame->function);
		if (sum->last_sample != tally->serial)
			spread_add(&tally->spread, frame->function, TOTAL_TIME, sample->weight);
		add_to_total(tally, sum, sample, spinning);
	}
}

static void add_to_functions(struct stack_tally *tally, const struct sample *sample,
			     const struct call_stack *stack)
{
	add_to_totals(tally, sample, stack->frames, stack->depth, stack->spinning);
	struct sum *leaf = sum_for(&tally->by_function, sample->counter, stack->frames[0].function);
	leaf->self_samples++;
	leaf->self += amount(sample);
	spread_add(&tally->spread, leaf->subject, SELF_TIME, sample->weight);
}

static bool has_frame(const struct call_stack *stack, int64_t function)
{
	for (size_t i = 0; i < stack->depth; i++)
		if (stack->frames[i].function == function)
			return true;
	return false;
}

// A function that also has a frame of its own has these samples in its total already.
static void add_to_inlined(struct stack_tally *tally, const struct call_stack *stack,
			   const struct sum *samples)
{
	const struct inlining *inlining = &tally->session->unwinder.stacks.inlining;
	tally->serial++;
	for (const struct stack_frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
		for (uint32_t i = 0; frame->site && i < frame->site->inlined_count; i++) {
			int64_t function = inlining_origin(inlining, frame->site->inlined[i]);
			struct sum *sum =
				has_frame(stack, function) ? NULL : sum_for(&tally->inlined, 0, function);
			if (!sum || sum->last_sample == tally->serial)
				continue;
			sum->last_sample = tally->serial;
			sum->total_samples += samples->self_samples;
			sum->total += samples->self;
		}
}

static int64_t row_owner(struct stack_tally *tally, const struct thread *thread, int64_t stack)
{
	if (tally->thread_stacks.count < MOST_THREAD_STACKS)
		map_insert(&tally->thread_stacks, pair(thread->id, stack));
	return map_find(&tally->thread_stacks, pair(thread->id, stack))
		       ? thread->id
		       : tasks_pooled_thread(&tally->session->tasks);
}

static void add_self(struct sum *sum, const struct sum *samples, int sign)
{
	sum->self_samples += sign * samples->self_samples;
	sum->self += sign * samples->self;
	sum->spinning += sign * samples->spinning;
}

// Samples that were written without some of their inlined calls.
struct overdue {
	struct call_stack stack;
	struct sum samples; // with the thread and the row that they have now
};

static void drop_overdue(struct map *overdue)
{
	map_each (entry, overdue)
		free(((struct overdue *)entry->pointer)->stack.frames);
	drop_map_and_values(overdue);
}

static void move_to_row(struct stack_tally *tally, struct sum *samples, int64_t row)
{
	if (row == samples->subject)
		return;
	add_self(sum_for(&tally->by_stack, samples->owner, samples->subject), samples, -1);
	add_self(sum_for(&tally->by_stack, samples->owner, row), samples, 1);
	samples->subject = row;
}

static bool keep_overdue(struct stack_tally *tally, const struct call_stack *stack, const struct sum *sample)
{
	if (inlining_resolve_stack(&tally->session->unwinder.stacks.inlining, stack))
		return false;
	tally->without_inlining++;
	uint64_t key = stack_identity(stack) + sample->owner;
	struct overdue *overdue = map_pointer(&tally->overdue, key);
	if (!overdue && tally->overdue.count >= MOST_HELD)
		return false;
	if (!overdue) {
		overdue = map_insert(&tally->overdue, key)->pointer = ecalloc(1, sizeof(*overdue));
		*overdue = (struct overdue){ stack_keep(stack), { sample->owner, sample->subject } };
	}
	move_to_row(tally, &overdue->samples, sample->subject);
	add_self(&overdue->samples, sample, 1);
	return true;
}

// Otherwise one function's samples would be split between stacks with and without its inlined calls.
static void move_overdue(struct stack_tally *tally)
{
	struct stack_table *table = &tally->session->unwinder.stacks;
	bool is_last = tally->session->ended_at > 0;
	struct map left = { 0 };
	map_each (entry, &tally->overdue) {
		struct overdue *overdue = entry->pointer;
		bool is_whole = inlining_resolve_stack(&table->inlining, &overdue->stack);
		if (!is_whole && !is_last) {
			map_insert(&left, entry->key)->pointer = overdue;
			continue;
		}
		move_to_row(tally, &overdue->samples, stack_table_row(table, &overdue->stack, NULL));
		add_to_inlined(tally, &overdue->stack, &overdue->samples);
		tally->without_inlining -= is_whole ? overdue->samples.self_samples : 0;
		free(overdue->stack.frames);
		free(overdue);
	}
	drop_map(&tally->overdue);
	tally->overdue = left;
}

static void add_to_stacks(struct stack_tally *tally, const struct thread *thread, const struct sample *sample,
			  const struct call_stack *stack)
{
	bool is_cut;
	int64_t row = stack_table_row(&tally->session->unwinder.stacks, stack, &is_cut);
	tally->truncated += is_cut;
	struct sum one = { row_owner(tally, thread, row), row, .self_samples = 1, .self = amount(sample),
			   .spinning = stack->spinning ? amount(sample) : 0 };
	add_self(sum_for(&tally->by_stack, one.owner, row), &one, 1);
	if (!keep_overdue(tally, stack, &one))
		add_to_inlined(tally, stack, &one);
	if (!thread->pooled)
		timeline_add(&tally->timeline, thread->id, row, sample->time, sample->period);
}

static void add_time(struct stack_tally *tally, const struct thread *thread, const struct sample *sample,
		     const struct call_stack *stack)
{
	struct stack_frame room[MOST_KERNEL_FRAMES + MOST_FRAMES];
	struct call_stack whole =
		kernel_names_extend(&tally->kernel, tally->session->profile, sample, stack, room);
	add_to_functions(tally, sample, &whole);
	add_to_stacks(tally, thread, sample, &whole);
	if (stack->leaf) {
		stack->leaf->samples++;
		stack->leaf->self_s += 1e-6 * (double)amount(sample);
		thread_lines_add(&tally->lines, tally->session, thread, sample, stack->leaf,
				 1e-6 * (double)amount(sample), 0);
	}
}

static void read_on(struct stack_tally *tally, double now)
{
	struct session *session = tally->session;
	struct inlining *inlining = &session->unwinder.stacks.inlining;
	if (session->ended_at > 0) {
		kernel_names_read(&tally->kernel, LAST_SHARE * now);
		inlining->rest = 0;
		inlining_collect(inlining, LAST_SHARE * now);
		return;
	}
	double rest = budget_rest_after(&session->budget, CHORE_S, now);
	inlining->rest = rest / CHORE_S;
	inlining_collect(inlining, 0);
	// A short run on busy cores would pay for the first part of the list, and never see the last. A
	// longer one must be through it while its first samples still wait.
	bool can_afford = now > PATIENCE_S / 2 || rest < CHORE_S;
	if (can_afford && now >= tally->kernel_read_from && tally->kernel.state == KERNEL_READING) {
		kernel_names_read(&tally->kernel, CHORE_S);
		tally->kernel_read_from = now + 2 * CHORE_S + fmin(rest, LONGEST_KERNEL_REST_S);
	}
}

static bool is_read(struct stack_tally *tally, const struct sample *sample, const struct call_stack *stack)
{
	return inlining_resolve_stack(&tally->session->unwinder.stacks.inlining, stack) &&
	       (!sample->kernel_depth || tally->kernel.state != KERNEL_READING);
}

// Those that have all their frames by now, or can wait no longer.
static void add_unread(struct stack_tally *tally)
{
	struct session *session = tally->session;
	double now = session_time(session);
	if (!tally->unread.count && !tally->overdue.count)
		return;
	read_on(tally, now);
	size_t done = 0;
	vec_each (held, &tally->unread) {
		if (!is_read(tally, &held->sample, &held->stack) && session->ended_at == 0 &&
		    now < held->sample.time + PATIENCE_S && tally->unread.count - done < MOST_HELD)
			break;
		add_time(tally, held->thread, &held->sample, &held->stack);
		done++;
	}
	held_samples_drop_first(&tally->unread, done);
}

void stack_tally_add(struct stack_tally *tally, const struct thread *thread, const struct sample *sample,
		     const struct call_stack *stack)
{
	if (sample->counter) {
		if (!stack->is_overhead)
			add_to_functions(tally, sample, stack);
		return;
	}
	tally->samples++;
	tally->sampled_s += sample->weight;
	if (stack->is_overhead) {
		tally->overhead_s += sample->weight;
		return;
	}
	tally->in_kernel += sample->kernel_depth > 0;
	if (tally->kernel.state == KERNEL_UNREAD &&
	    (double)tally->in_kernel >= FEWEST_IN_KERNEL + KERNEL_WORTH_NAMING * (double)tally->samples)
		kernel_names_begin(&tally->kernel, fopen("/proc/kallsyms", "re"));
	if (is_read(tally, sample, stack) && !tally->unread.count)
		add_time(tally, thread, sample, stack);
	else
		held_samples_add(&tally->unread, thread, sample, stack);
	if (tally->samples % LOOK_EVERY == 0 && tally->session->ended_at == 0)
		add_unread(tally);
}

void stack_tally_add_outside(struct stack_tally *tally, const struct thread *thread,
			     const struct sample *sample, const struct call_stack *stack)
{
	tally->serial += tally->unread.count > 0; // Then the rest of the sample is added later.
	add_to_totals(tally, sample, stack->folded, stack->folded_count, stack->spinning);
	if (stack->calling_line) {
		stack->calling_line->calling_samples++;
		stack->calling_line->calling_s += sample->weight;
		thread_lines_add(&tally->lines, tally->session, thread, sample, stack->calling_line, 0,
				 sample->weight);
	}
}

void stack_tally_add_unseen(struct stack_tally *tally, const struct thread *thread, enum pseudo what,
			    double seconds)
{
	struct unwinder *unwinder = &tally->session->unwinder;
	int64_t function = codebook_pseudo(&unwinder->book, what),
		row = stack_table_extend(&unwinder->stacks, 0, function);
	struct sum *sum = sum_for(&tally->by_function, 0, function);
	sum->self += microseconds(seconds);
	sum->total += microseconds(seconds);
	sum_for(&tally->by_stack, thread->id, row)->self += microseconds(seconds);
}

static void write_function(struct session *session, const struct sum *sum)
{
	if (sum->owner)
		profile_write(session->profile,
			      "INSERT INTO counter_function VALUES (?, ?, ?, ?, ?, 0) ON "
			      "CONFLICT DO UPDATE "
			      "SET self = self + excluded.self, total = total + excluded.total",
			      session->run, sum->owner, sum->subject, sum->self, sum->total);
	else
		profile_write(
			session->profile,
			"INSERT INTO sample_function VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT "
			"DO UPDATE "
			"SET self_samples = self_samples + ?3, total_samples = total_samples + ?4, "
			"self_us = self_us + ?5, total_us = total_us + ?6, spinning_us = spinning_us + ?7",
			session->run, sum->subject, sum->self_samples, sum->total_samples, sum->self,
			sum->total, sum->spinning);
}

static void write_stack(struct profile *profile, const struct sum *sum)
{
	profile_write(profile,
		      "INSERT INTO sample_stack VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE "
		      "SET samples = samples + ?3, self_us = self_us + ?4, spinning_us = spinning_us + ?5",
		      sum->owner, sum->subject, sum->self_samples, sum->self, sum->spinning);
	if (sum->self <= 0) // Its samples have moved.
		profile_write(profile,
			      "DELETE FROM sample_stack WHERE thread = ? AND stack = ? AND NOT samples AND "
			      "NOT self_us",
			      sum->owner, sum->subject);
}

static int by_key(const void *left, const void *right)
{
	const struct sum *a = left, *b = right;
	return ORDER(a->owner, b->owner) ?: ORDER(a->subject, b->subject);
}

void stack_tally_flush(struct stack_tally *tally)
{
	struct profile *profile = tally->session->profile;
	add_unread(tally);
	move_overdue(tally);
	// In key order the rows go in faster, and pack tighter.
	vec_sort(&tally->by_function.list, by_key);
	vec_sort(&tally->by_stack.list, by_key);
	vec_each (sum, &tally->by_function.list)
		write_function(tally->session, sum);
	vec_each (sum, &tally->by_stack.list)
		write_stack(profile, sum);
	vec_each (sum, &tally->inlined.list)
		profile_write(profile,
			      "INSERT INTO sample_inlined VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE "
			      "SET total_samples = total_samples + ?3, total_us = total_us + ?4",
			      tally->session->run, sum->subject, sum->total_samples, sum->total);
	drop_sums(&tally->inlined);
	drop_sums(&tally->by_function);
	drop_sums(&tally->by_stack);
	if (!tally->timeline.sealed)
		profile_write(profile, "DELETE FROM sample_slice");
	timeline_write(&tally->timeline, profile, "INSERT INTO sample_slice VALUES (?, ?, ?, ?, ?)");
	spread_write(&tally->spread, profile, tally->session->run);
}

void drop_stack_tally(struct stack_tally *tally)
{
	held_samples_drop_first(&tally->unread, tally->unread.count);
	drop_overdue(&tally->overdue);
	drop_kernel_names(&tally->kernel);
	drop_sums(&tally->inlined);
	drop_map(&tally->thread_stacks);
	drop_sums(&tally->by_stack);
	drop_sums(&tally->by_function);
	drop_timeline(&tally->timeline);
	drop_spread(&tally->spread);
	drop_thread_lines(&tally->lines);
}
